// The plan's sliders. Each drags the limit that is typed beside it, on a scale of ratios.

import { page } from "./page-state.mjs";

const field = (name) => document.getElementById(name);
const amount = (text) => parseFloat(String(text).replace(",", "."));

// The ends of each slider, and how it writes a value.
const SCALES = {
  plan_budget: () => ({ low: 0.1, high: 50, unit: "%" }),
  plan_spend: () => {
    const review = amount(field("plan_review_price").value) || 1;
    return { low: review / 200, high: review, unit: "" };
  },
};

function follow() {
  for (const slider of document.querySelectorAll("[data-drags]")) {
    const typed = field(slider.dataset.drags);
    // Left blank, the limit on reviews is the page's own budget.
    if (typed.name === "plan_budget") typed.placeholder = page.state.budget ?? "";
    const text = typed.value || typed.placeholder;
    const { low, high, unit } = SCALES[typed.name]();
    slider.setAttribute("aria-valuetext", text || "not set");
    // Rounding would hold a slider back from the keys that move it.
    if (slider === document.activeElement || !text.endsWith(unit)) continue;
    slider.value = (slider.max * Math.log(amount(text) / low)) / Math.log(high / low) || 0;
  }
}

document.addEventListener("input", ({ target }) => {
  // A limit on spend needs the prices.
  if (target.name === "plan_limit" && target.value === "spend") field("plan_review_price").closest("details").open = true;
  const name = target.dataset.drags;
  if (!name) return;
  const { low, high, unit } = SCALES[name]();
  const value = low * (high / low) ** (target.value / target.max);
  page.set({ [name]: Number(value.toPrecision(2)) + unit });
});
document.addEventListener("shown", follow);
page.onChange(follow);
follow();
