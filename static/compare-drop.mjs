// Files and folders that are picked, or dropped anywhere on the page, as { name, file }.

// As on the command line, a folder gives its logs and tables and nothing else.
const suffixes = document.querySelector("[data-suffixes]").dataset.suffixes.split(" ");
const wantedInFolder = ({ name }) =>
  suffixes.some((suffix) => name.toLowerCase().endsWith(suffix)) && !/(^|\/)(\.|~\$)/.test(name);
const byName = (first, second) => (first.name < second.name ? -1 : 1);

async function walk(entry) {
  if (entry.isFile) {
    return [{ name: entry.fullPath.slice(1), file: await new Promise((done, fail) => entry.file(done, fail)) }];
  }
  const [reader, found] = [entry.createReader(), []];
  for (;;) {
    const batch = await new Promise((done, fail) => reader.readEntries(done, fail));
    if (!batch.length) return found.filter(wantedInFolder).sort(byName);
    for (const inner of batch) found.push(...(await walk(inner)));
  }
}

function dropped({ items }) {
  const each = [...items].filter(({ kind }) => kind === "file").map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? walk(entry) : [{ name: file.name, file }];
  });
  return Promise.all(each).then((lists) => lists.flat());
}

// `onFiles` gets the list, or a promise of it.
export function takeFiles(page, onFiles) {
  for (const input of page.querySelectorAll('[type="file"]')) {
    input.addEventListener("change", () => {
      const picked = [...input.files].map((file) => ({ name: file.webkitRelativePath || file.name, file }));
      input.value = ""; // so that the same file, once corrected, can be picked again
      if (picked.length) onFiles(input.webkitdirectory ? picked.filter(wantedInFolder).sort(byName) : picked);
    });
  }
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      page.classList.toggle("dragging", name === "dragover");
      if (name !== "drop") return;
      onFiles(dropped(event.dataTransfer));
      scrollTo({ top: 0 });
    });
  }
}
