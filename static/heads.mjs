// The head explorer's presets: each sets every switch at once.

import "./live.mjs";
import { page } from "./page-state.mjs";

for (const button of document.querySelectorAll("[data-mask]")) {
  const switches = [...button.dataset.mask].map((bit, place) => [`h${place}`, bit === "1" ? "off" : ""]);
  button.addEventListener("click", () => page.set(Object.fromEntries(switches)));
}
