// A board: its live settings, and the button that rescores it.

import "./live.mjs";
import "./misses.mjs";
import { page } from "./page-state.mjs";
import { region, show, showMessage } from "./regions.mjs";
import { Scorer, Stopped } from "./scorer.mjs";

const box = document.querySelector("[data-rescore]");
const button = box?.querySelector("button");
// Its own worker, so the sliders stay live, and nothing cached can stand in for the files.
let checker;

async function rescore() {
  if (checker) return checker.stop();
  const label = button.textContent;
  checker = new Scorer();
  button.textContent = "Stop";
  showMessage(region("rescored"), "Checking hashes and repeating every bootstrap draw…", "note");
  try {
    const published = new Uint8Array(await (await fetch(box.dataset.results)).arrayBuffer());
    show(await checker.call("board.rescore", { task: box.dataset.task, published }));
  } catch (error) {
    showMessage(region("rescored"), error.message, error instanceof Stopped ? "note" : "error");
  } finally {
    checker.stop();
    checker = undefined;
    button.textContent = label;
  }
}

// results.json holds no figures for these settings, so a check of it says nothing of them.
function warnOfUnchecked() {
  const unchecked = ["budget", "rate", "tries", "cost", "condition"].some((name) => name in page.given && document.getElementById(name));
  box.querySelector("[data-unchecked]").hidden = !unchecked;
}

// The answer is above the controls. It may grow but not shrink, so that they don't jump about.
page.onChange(() => (region("answer").style.minHeight = `${region("answer").offsetHeight}px`));

if (box) {
  button.addEventListener("click", rescore);
  page.onChange(warnOfUnchecked);
  warnOfUnchecked();
}
