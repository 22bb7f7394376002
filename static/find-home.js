// Walks up from a wrong address to the folder that holds the site's manifest.
(async () => {
  const home = document.getElementById("home");
  for (let folder = new URL(".", location.href); ; folder = new URL("..", folder)) {
    const reply = await fetch(new URL(home.dataset.manifest, folder), { method: "HEAD" });
    if (reply.ok) home.href = folder;
    if (reply.ok || folder.pathname === "/") return;
  }
})();
