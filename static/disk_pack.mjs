// Opens a published pack from the visitor's disk, and then reveals the practice workbench.

import { bytesOf, dropZone } from "./files.mjs";
import { pack } from "./practice.mjs";
import { region, show, showMessage } from "./regions.mjs";
import { scorer } from "./scorer.mjs";

const box = document.querySelector("[data-pack]");
const names = box.dataset.pack.split(" ");
// Files may arrive a few at a time. They replace the open pack only once they pass together.
const offered = {};

dropZone(box.querySelector(".drop"), async (files) => {
  showMessage(region("opened"), "Opening…", "note");
  try {
    for (const file of files.filter(({ name }) => names.includes(name))) offered[file.name] = await bytesOf(file);
    const tried = { ...offered };
    show(await scorer.call("disk_pack.show", tried));
    Object.assign(pack, tried);
    document.querySelector("[data-practice]").hidden = false;
  } catch (error) {
    showMessage(region("opened"), error.message);
  }
});
