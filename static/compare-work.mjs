// Intervals and the map, computed a few milliseconds at a time whenever the controls are at rest.

import { region, show } from "./regions.mjs";

const REST_MS = 120;

export function backgroundWork(status, advance) {
  const [words, bar] = [status.querySelector("[data-doing]"), status.querySelector("progress")];
  let round = 0;
  let running = Promise.resolve();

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
      const { doing, done, regions } = await advance();
      // Replies come in order, so these are never newer than what a later move will draw.
      if (Object.keys(regions).length) show(regions);
      if (mine !== round) return;
      for (const name of Object.keys(regions)) region(name).removeAttribute("data-stale");
      report(doing ? "running" : "done", doing ?? "", done);
      if (!doing) return;
    }
  }

  const pause = () => void round++;
  const start = () => {
    running = run(++round).catch((error) => report("failed", error.message));
  };
  status.querySelector("[data-cancel]").addEventListener("click", () => {
    pause();
    report("cancelled", "Cancelled.");
    status.querySelector("[data-resume]").focus();
  });
  status.querySelector("[data-resume]").addEventListener("click", start);
  return { pause, start, settled: () => running };
}
