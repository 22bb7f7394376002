// A control practice page. Run draws one episode at once; a second worker then scores them all.

import "./live.mjs";
import { workbench } from "./bench.mjs";
import { saveFile } from "./files.mjs";
import { region, show, showMessage } from "./regions.mjs";
import { Scorer, Stopped, scorer } from "./scorer.mjs";
import { readState, saveState } from "./state.mjs";

const YOURS = "(yours)";
const form = document.querySelector("#episode");
const { task } = form.dataset;
const { links } = document.querySelector("[data-links]").dataset;
const progress = document.querySelector("[data-progress]");
const cancel = document.querySelector("[data-cancel]");
const saves = document.querySelectorAll("[data-save]");
const everyEpisode = new Scorer();
let scoring;
let latest;

function setScoring(active) {
  cancel.hidden = !active;
  region("scorecard").style.opacity = active || !latest ? 0.5 : "";
  for (const button of saves) button.hidden = active || !latest;
}

async function scoreAll(source) {
  latest = undefined;
  setScoring(true);
  showMessage(progress, "Scoring every episode…", "note");
  try {
    latest = await everyEpisode.call("practice.submit", { task, links, source });
    show(latest.regions);
    showMessage(progress);
  } catch (error) {
    showMessage(progress, error.message, error instanceof Stopped ? "note" : "error");
    editor.markLine(error.line);
  } finally {
    setScoring(false);
  }
}

function pickYours() {
  const picker = form.elements.observer;
  if (picker.options[0].value !== YOURS) picker.add(new Option("Yours", YOURS), 0);
  picker.value = YOURS;
  saveState(form);
}

const editor = workbench(document.querySelector("[data-workbench]"), async ({ source }, print) => {
  if (!cancel.hidden) everyEpisode.stop();
  await scoring;
  show(await scorer.call("control_episode.run", { task, source, state: readState(form) }, print));
  showMessage(region("trouble"));
  pickYours();
  region("episode").scrollIntoView({ block: "nearest" });
  scoring = scoreAll(source);
});

cancel.addEventListener("click", () => everyEpisode.stop());
for (const button of saves) {
  button.addEventListener("click", () => {
    if (button.dataset.save === "result") saveFile("result.json", JSON.stringify(latest.result, null, 1));
    else saveFile("predictions.csv", latest.predictions);
  });
}

// Read the first system ahead, so that the first Run is as quick as the rest.
scorer.call("control_episode.prepare", { task, state: readState(form) }).catch(() => {});
