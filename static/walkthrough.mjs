// The walkthrough: reveal the outcome once the reader has picked, and add their own observer.

import { workbench } from "./bench.mjs";
import { redraw } from "./live.mjs";
import { scorer } from "./scorer.mjs";

const form = document.getElementById("story");

// A link to a budget is a link to an outcome, picked or not.
if (new URLSearchParams(location.search).has("budget")) form.closest(".story").classList.add("revealed");

// On a click only: arrow keys must be able to move between the two without the page moving.
form.addEventListener("click", ({ target, detail }) => {
  if (!detail || !target.closest(".pick")) return;
  const behavior = matchMedia("(prefers-reduced-motion: reduce)").matches ? "auto" : "smooth";
  requestAnimationFrame(() => document.getElementById("outcome").scrollIntoView({ behavior }));
});

workbench(document.querySelector("[data-workbench]"), async (input, print) => {
  form.dataset.running = "yes";
  try {
    const yours = await scorer.call("walkthrough.submit", { task: form.dataset.task, ...input }, print);
    await redraw(form, { yours });
  } finally {
    delete form.dataset.running;
  }
});
