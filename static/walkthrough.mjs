// The walkthrough: reveal the outcome once the reader has picked, and add their own observer.

import { liveViews } from "./live.mjs";
import { page } from "./page-state.mjs";
import { scorer } from "./scorer.mjs";
import { Workbench } from "./workbench.mjs";

const form = document.getElementById("story");
const view = liveViews.story;
const draw = view.ask.bind(view);
let yours;

// A link that sets a slider is a link to an outcome, picked or not. It opens at the last such step.
const STEPS = { tries: "attacker", "real-budget": "real", budget: "outcome" };
const linkedStep = () => STEPS[Object.keys(STEPS).find((name) => name in page.given)];
const reveal = () => form.closest(".story").classList.toggle("revealed", Boolean(linkedStep()));
page.onChange(reveal);
reveal();
if (!location.hash && performance.getEntriesByType("navigation")[0]?.type === "navigate") {
  document.getElementById(linkedStep() ?? (page.given.choice && "outcome"))?.scrollIntoView({ behavior: "instant" });
}

// The attacker's act has a form of its own, and follows the pick too.
page.onChange((changed) => changed.includes("choice") && liveViews.attack.draw());
if (page.given.choice) liveViews.attack.draw();

// On a click only: arrow keys must be able to move between the two without the page moving.
form.addEventListener("click", ({ target, detail }) => {
  if (!detail || !target.closest(".pick")) return;
  const behavior = matchMedia("(prefers-reduced-motion: reduce)").matches ? "auto" : "smooth";
  requestAnimationFrame(() => document.getElementById("outcome").scrollIntoView({ behavior }));
});

view.ask = (state) => draw(state, { yours });
new Workbench({
  async attempt(input, { print, deliver }) {
    deliver(await scorer.call("walkthrough.submit", { task: form.dataset.task, ...input }, print));
  },
  onChange({ current }) {
    view.useFrames = !current;
    if (current === yours) return;
    yours = current;
    view.draw();
  },
});
