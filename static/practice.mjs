// A practice page of a safety or an effect task.

import { frames, liveViews } from "./live.mjs";
import { visitor } from "./misses.mjs";
import { page } from "./page-state.mjs";
import { scoreInSteps, showResult } from "./result.mjs";
import { Workbench } from "./workbench.mjs";

const { task, links, baselines } = document.querySelector("[data-practice]").dataset;
const baselinesAt = frames(baselines);
const form = document.querySelector("form#budget");
const measurements = () => (form ? Number(page.state.measurements) : undefined);

// A safety task's sliders, which score the visitor's observer again beside the baselines.
const sliders = liveViews.settings;
let yours;
if (sliders) {
  const ask = sliders.ask.bind(sliders);
  sliders.ask = (state) => ask(state, { links, yours });
}

const workbench = new Workbench({
  setting: () => String(measurements()),
  attempt: (...given) => scoreInSteps("practice.submit", { task, links, measurements: measurements() }, ...given),
  onChange(changed) {
    showResult(changed, () => baselinesAt(page.state));
    if (!sliders || changed.current?.yours === yours) return;
    yours = changed.current?.yours;
    sliders.draw();
  },
});
visitor.risks = () => workbench.lastResult?.yours?.risks;
if (form) page.attach(form).onChange(() => workbench.refresh());
workbench.refresh();
