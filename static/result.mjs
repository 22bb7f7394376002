// The scorecard, its Save buttons and the table of baselines, as a workbench's state has them.

import { saveFile } from "./files.mjs";
import { markStale, region, show } from "./regions.mjs";
import { scorer } from "./scorer.mjs";

const [doubt, saves] = ["doubt", "saves"].map((name) => document.querySelector(`[data-${name}]`));
let onShow;
let updates = 0;

// baselines() gives the regions of the page's setting, with no visitor's row.
export async function showResult(workbench, baselines) {
  const update = ++updates;
  onShow = workbench.lastResult;
  if (onShow) show({ scorecard: onShow.regions.scorecard });
  markStale(["scorecard"], Boolean(workbench.doubt));
  Object.assign(doubt, { textContent: workbench.doubt, hidden: !workbench.doubt });
  saves.hidden = !onShow || Boolean(workbench.doubt) || workbench.running;
  saves.querySelector('[data-save="predictions"]').hidden = !onShow?.predictions;
  markStale(["standings"]);
  const regions = workbench.current?.regions ?? (await baselines());
  if (update === updates && regions) show({ standings: regions.standings, command: regions.command });
}

saves.addEventListener("click", ({ target: { dataset } }) => {
  if (dataset.save === "result") saveFile("result.json", JSON.stringify(onShow.result, null, 1));
  if (dataset.save === "predictions") saveFile("predictions.csv", onShow.predictions);
});

// Delivers the two scores at once, and then their intervals, which can take seconds more.
// `view` is practice.submit or its like, and `given` its other arguments.
export async function scoreInSteps(view, given, input, { print, deliver, say }) {
  const first = await scorer.call(view, { ...given, ...input, resamples: 0 }, print);
  deliver(first);
  region("scorecard").scrollIntoView({ block: "nearest" });
  say("Working out the intervals…");
  const { predictions } = first;
  const file = predictions ? { data: new TextEncoder().encode(predictions), name: "predictions.csv", own: true } : input;
  deliver({ ...(await scorer.call(view, { ...given, ...file })), predictions });
}
