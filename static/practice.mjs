// A practice page of a safety or an effect task.

import { frames } from "./live.mjs";
import { page } from "./page-state.mjs";
import { scoreInSteps, showResult } from "./result.mjs";
import { Workbench } from "./workbench.mjs";

const { task, links, baselines } = document.querySelector("[data-practice]").dataset;
const baselinesAt = frames(baselines);
const form = document.querySelector("#budget");
const measurements = () => (form ? Number(page.state.measurements) : undefined);

const workbench = new Workbench({
  setting: () => String(measurements()),
  attempt: (...given) => scoreInSteps("practice.submit", { task, links, measurements: measurements() }, ...given),
  onChange: (changed) => showResult(changed, () => baselinesAt(page.state)),
});
if (form) page.attach(form).onChange(() => workbench.refresh());
workbench.refresh();
