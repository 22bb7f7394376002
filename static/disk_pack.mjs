// Opens a published pack from the visitor's disk, and then reveals the practice workbench.

import { bytesOf, dropZone } from "./files.mjs";
import { region, show, showMessage } from "./regions.mjs";
import { scoreInSteps, showResult } from "./result.mjs";
import { scorer } from "./scorer.mjs";
import { Workbench } from "./workbench.mjs";

const box = document.querySelector("[data-pack]");
const names = box.dataset.pack.split(" ");
// Files may arrive a few at a time. They replace the open pack only once they pass together.
const offered = {};
let pack = { count: 0 };

const workbench = new Workbench({
  setting: () => String(pack.count),
  attempt: (...given) => scoreInSteps("disk_pack.submit", pack.files, ...given),
  onChange: (changed) => showResult(changed, () => pack.regions),
});

dropZone(box.querySelector(".drop"), async (dropped) => {
  const strays = dropped.filter(({ name }) => !names.includes(name)).map(({ name }) => name);
  const leftOut = `Left out, as no part of the pack: ${strays.join(", ")}. Predictions go under the editor, once the pack is open.`;
  showMessage(box.querySelector("[data-strays]"), strays.length && leftOut, "warning");
  if (strays.length === dropped.length) return;
  showMessage(region("opened"), "Opening…", "note");
  try {
    for (const file of dropped.filter(({ name }) => names.includes(name))) offered[file.name] = await bytesOf(file);
    const files = { ...offered };
    pack = { files, regions: await scorer.call("disk_pack.show", files), count: pack.count + 1 };
    show(pack.regions);
    document.querySelector("[data-practice]").hidden = false;
    workbench.refresh();
  } catch (error) {
    showMessage(region("opened"), error.message + (pack.files ? "\nThe pack that you opened before is still in use." : ""));
  }
});
