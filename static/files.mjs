// Files in and out of the page. None of them leaves the browser.

const MAX_BYTES = 200_000_000;

// Calls `onFiles` with the files that are dropped on a .drop zone or picked in its input.
export function dropZone(zone, onFiles) {
  const input = zone.querySelector("input");
  input.addEventListener("change", () => {
    const files = [...input.files];
    input.value = ""; // so that the same file, once corrected, can be picked again
    if (files.length) onFiles(files);
  });
  for (const name of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(name, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", name === "dragover");
      if (name === "drop" && event.dataTransfer.files.length) onFiles([...event.dataTransfer.files]);
    });
  }
}

export function checkSize(name, bytes) {
  if (bytes > MAX_BYTES) {
    const [size, limit] = [bytes, MAX_BYTES].map((count) => count.toLocaleString("en"));
    throw new Error(`${name} has ${size} bytes, over the limit of ${limit}.`);
  }
}

export async function bytesOf(file) {
  checkSize(file.name, file.size);
  return new Uint8Array(await file.arrayBuffer());
}

export function saveFile(name, content, type = "text/plain") {
  const href = URL.createObjectURL(new Blob([content], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
