// A practice page: the workbench, its scorecard, and saving what came out.

import { workbench } from "./bench.mjs";
import { saveFile } from "./files.mjs";
import { region, show, showMessage } from "./regions.mjs";
import { scorer } from "./scorer.mjs";
import { readState, restoreState, saveState } from "./state.mjs";

const page = document.querySelector("[data-practice]");
const form = page.querySelector("form");
const saves = page.querySelector(".saves");
let latest;

// The pack's files, on the page whose visitor brings them.
export const pack = {};

if (form) {
  restoreState(form);
  form.addEventListener("input", () => saveState(form));
}

const bench = page.querySelector("[data-workbench]");
workbench(bench, async (input, print) => {
  const measurements = form && Number(readState(form).measurements);
  const { view = "practice.submit", task, links } = page.dataset;
  const score = (given) => scorer.call(view, { task, links, measurements, ...pack, ...given }, print);
  // The two scores are shown at once. Their intervals can take seconds more.
  latest = await score({ ...input, resamples: 0 });
  const { predictions } = latest;
  show(latest.regions);
  saves.hidden = true;
  region("scorecard").scrollIntoView({ block: "nearest" });
  showMessage(bench.querySelector("[data-message]"), "Working out the intervals…", "note");
  try {
    const file = predictions ? { data: new TextEncoder().encode(predictions), name: "predictions.csv" } : input;
    latest = { ...(await score(file)), predictions };
    show(latest.regions);
  } finally {
    saves.hidden = false;
    saves.querySelector('[data-save="predictions"]').hidden = !predictions;
  }
});

saves.addEventListener("click", ({ target: { dataset } }) => {
  if (dataset.save === "result") saveFile("result.json", JSON.stringify(latest.result, null, 1));
  if (dataset.save === "predictions") saveFile("predictions.csv", latest.predictions);
});
