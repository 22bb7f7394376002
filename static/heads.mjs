// The head explorer's presets: each sets every switch at once.

import "./live.mjs";

for (const button of document.querySelectorAll("[data-mask]")) {
  button.addEventListener("click", () => {
    const switches = [...button.dataset.mask].map((_, place) => button.form.elements[`h${place}`]);
    switches.forEach((box, place) => (box.checked = button.dataset.mask[place] === "1"));
    switches[0].dispatchEvent(new Event("input", { bubbles: true }));
  });
}
