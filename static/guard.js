// A classic script, so it runs even where the server's types keep modules from loading.
addEventListener(
  "error",
  async ({ target }) => {
    if (target.type !== "module") return;
    const reply = await fetch(target.src).catch(() => undefined);
    const type = reply?.headers.get("content-type") ?? "";
    const cause =
      location.protocol === "file:"
        ? "Browsers don't run them from a folder: use `observerbench serve`."
        : reply?.ok && !type.includes("javascript")
          ? `The server sends .mjs files as ${type || "an unknown type"}; set it to send text/javascript.`
          : "A file is missing or was blocked. Reload the page.";
    const root = document.documentElement;
    if (root.dataset.scorer) root.dataset.scorer = "failed";
    root.classList.add("no-scripts");
    const notice = document.getElementById("script-failure");
    notice.textContent = `This page's scripts did not load, so its controls won't work. ${cause}`;
    notice.hidden = false;
  },
  true,
);
