// Intervals, the map and the plan, computed a few milliseconds at a time while the controls rest.

import { show } from "./regions.mjs";

const REST_MS = 120;

export function backgroundWork(status, call, onResume) {
  const part = (selector) => status.querySelector(selector);
  const [words, bar, resume] = ["[data-doing]", "progress", "[data-resume]"].map(part);
  let round = 0;
  let running;

  function report(state, text = "", done = 0) {
    status.dataset.work = state;
    words.textContent = text;
    if (done) bar.value = done;
    else bar.removeAttribute("value");
  }

  async function run(mine) {
    report("running", "Working");
    await new Promise((resolve) => setTimeout(resolve, REST_MS));
    while (mine === round) {
      const { doing, done, regions } = await call("advance");
      // Replies come in order, so these are never newer than what a later move will draw.
      if (Object.keys(regions).length) show(regions);
      if (mine !== round) return;
      report(doing ? "running" : "done", doing ?? "", done);
      if (!doing) return;
    }
  }

  function pause() {
    round++;
    report("done");
  }

  function giveUp(text) {
    pause();
    report("cancelled", text);
    running = call("cancel").then(show, () => {});
  }

  part("[data-cancel]").addEventListener("click", () => {
    giveUp("Cancelled.");
    resume.focus();
  });
  document.addEventListener("click", ({ target }) => target.closest("[data-resume]") && onResume());
  return {
    pause,
    start() {
      const mine = ++round;
      running = run(mine).catch((error) => mine === round && giveUp(error.message));
    },
    settled: () => running,
  };
}
