// A control practice page. Run draws one episode at once; a second worker then scores them all.

import { frames, liveViews } from "./live.mjs";
import { page } from "./page-state.mjs";
import { region } from "./regions.mjs";
import { showResult } from "./result.mjs";
import { Scorer, Stopped, scorer } from "./scorer.mjs";
import { Workbench } from "./workbench.mjs";

const YOURS = "(yours)";
const { task, links, baselines } = document.querySelector("[data-practice]").dataset;
const baselinesAt = frames(baselines);
const view = liveViews.episode;
const draw = view.ask.bind(view);
const everyEpisode = new Scorer();
// The code that the visitor last ran, until it fails or is stopped in the viewer.
let code;
let runs = 0;

const workbench = new Workbench({
  scorers: [scorer, everyEpisode],
  async attempt({ source }, { deliver, say }) {
    const mine = (code = { source, run: ++runs });
    page.set({ observer: YOURS }, { quietly: true });
    await view.draw();
    if (mine.failure) throw mine.failure;
    region("episode").scrollIntoView({ block: "nearest" });
    say("Scoring every episode…");
    deliver(await everyEpisode.call("practice.submit", { task, links, source }));
  },
  onChange: (changed) => showResult(changed, () => baselinesAt({})),
});

view.ask = async (state) => {
  const mine = code;
  if (state.observer !== YOURS || !mine || mine.failure) return draw(state);
  try {
    return await workbench.watch((print) => draw(state, mine, print));
  } catch (error) {
    mine.failure = error;
    // The workbench has said why. The view draws again, without this code.
    throw new Stopped();
  }
};

document.addEventListener("click", ({ target }) => {
  const query = target.closest("[data-episode]")?.dataset.episode;
  if (!query) return;
  page.set(Object.fromEntries(new URLSearchParams(query)));
  region("episode").scrollIntoView({ block: "nearest" });
});

// Read the first system ahead, so that the first Run is as quick as the rest.
scorer.call("control_episode.prepare", { task, state: page.state }).catch(() => {});
