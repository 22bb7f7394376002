// The reader's own search. Its moves are kept in the address, and Python gives every figure.

import "./live.mjs";
import { page } from "./page-state.mjs";

const form = document.querySelector("#play");
const switches = [...form.querySelectorAll("[data-place]")].sort((a, b) => a.dataset.place - b.dataset.place);
const [measure, finish] = ["measure", "finish"].map((name) => form.querySelector(`[data-${name}]`));
const isMask = (text) => new RegExp(`^[01]{${switches.length}}$`).test(text);

const mask = () => switches.map(({ checked }) => (checked ? "1" : "0")).join("");
const tried = () => page.state.tried.split("-").filter(isMask);
const finished = () => isMask(page.state.pick);
// Measuring nothing, or the same edit again, would teach nothing.
const canMeasure = () =>
  !finished() && tried().length < form.dataset.allowance && mask().includes("1") && !tried().includes(mask());

function offerMoves() {
  // Not `disabled`, which would take the keyboard's focus away.
  measure.setAttribute("aria-disabled", !canMeasure());
  finish.setAttribute("aria-disabled", finished());
}

measure.addEventListener("click", () => canMeasure() && page.set({ tried: [...tried(), mask()].join("-") }));
finish.addEventListener("click", () => finished() || page.set({ pick: mask() }));
document.querySelector("#game").addEventListener("click", ({ target }) => {
  const bits = target.closest("[data-load]")?.dataset.load;
  if (bits) page.set(Object.fromEntries(switches.map(({ name }, place) => [name, bits[place] === "1" ? "off" : ""])));
});
page.onChange(offerMoves);
offerMoves();
