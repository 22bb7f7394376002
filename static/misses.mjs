// A count of missed cases opens onto those cases. Python lists them only when asked.

import { page } from "./page-state.mjs";
import { region, show, showMessage } from "./regions.mjs";
import { scorer } from "./scorer.mjs";

const dialog = document.querySelector("dialog.misses");
// A practice page puts its visitor's scores here.
export const visitor = { risks: () => undefined };
let asked = 0;

async function list({ misses: observer, part }, state) {
  const mine = ++asked;
  const { task, requests: address } = dialog.dataset;
  showMessage(region("misses"), "Listing the cases…", "note");
  dialog.showModal();
  try {
    const requests = address && (await (await fetch(address)).json());
    const regions = await scorer.call("misses.render", { task, state, observer, part, requests, risks: visitor.risks() });
    if (mine === asked) show(regions);
  } catch (error) {
    if (mine === asked) showMessage(region("misses"), `The cases could not be listed. ${error.message}`);
  }
}

if (dialog) {
  dialog.querySelector("button").addEventListener("click", () => dialog.close());
  document.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-misses]");
    if (!button) return;
    // Figures under data-setting don't follow the sliders: they are for the setting that it gives.
    const fixed = button.closest("[data-setting]");
    list(button.dataset, fixed ? Object.fromEntries(new URLSearchParams(fixed.dataset.setting)) : page.state);
  });
}
