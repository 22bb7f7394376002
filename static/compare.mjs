// The Compare page: files and settings go to Python, and its regions come back.

import { budgetSlider } from "./compare-slider.mjs";
import { backgroundWork } from "./compare-work.mjs";
import { bytesOf, checkSize, dropZone, saveFile } from "./files.mjs";
import { region, show, showMessage } from "./regions.mjs";
import { scorer } from "./scorer.mjs";
import { readState, restoreState, saveState, showReadouts } from "./state.mjs";

const page = document.querySelector("[data-compare]");
const form = document.getElementById("settings");
const [message, trouble] = ["[data-message]", "[data-trouble]"].map((name) => page.querySelector(name));
const call = (name, given) => scorer.call(`compare.session.${name}`, given);
const slider = budgetSlider(form);
const work = backgroundWork(page.querySelector("[data-work]"), () => call("advance"));
const drawnAhead = fetch(page.dataset.frames).then((reply) => reply.json()).catch(() => ({}));

// Until `live`, the page shows the example as the builder drew it.
let live = false;
let opening = Promise.resolve();
let moves = 0;
let drawing;

function present(drawn) {
  live = true;
  // While a slider moves, the answer may grow but not shrink, so that nothing under it jumps.
  const answer = region("answer");
  answer.style.minHeight = drawn.state ? "" : `${answer.offsetHeight}px`;
  show(drawn.regions);
  for (const element of page.querySelectorAll("[data-region]")) {
    element.toggleAttribute("data-stale", drawn.stale.includes(element.dataset.region));
  }
  showMessage(trouble);
}

// Runs `request`, which opens cases in Python. If they are refused, the results on show stay.
function open(request, { doing, quietly = false } = {}) {
  opening = opening.then(async () => {
    work.pause();
    if (!quietly) page.setAttribute("aria-busy", "true");
    if (doing) showMessage(message, doing, "note");
    try {
      await scorer.start();
      const asked = moves;
      const drawn = await request();
      if (quietly) return;
      showMessage(message, drawn.refused);
      if (drawn.refused) return show(drawn.regions);
      present(drawn);
      if (asked !== moves) return;
      form.querySelector('[name="budget"]').value = drawn.state.budget;
      for (const name of ["of", "unsafe_cost", "population"]) form.elements[name].value = drawn.state[name];
      if (!drawn.state.rate) form.elements.rate.value = 0;
      showReadouts(form);
      slider.set(drawn.slider);
      saveState(form);
    } catch (error) {
      if (quietly) return;
      showMessage(region("refused"));
      showMessage(message, error.message);
    } finally {
      for (const columns of page.querySelectorAll("[data-columns]")) columns.reset();
      page.removeAttribute("aria-busy");
      if (live) work.start();
    }
  });
}

async function load(files) {
  const given = { names: files.map(({ name }) => name) };
  if (files.length > 1) checkSize("The set of files", files.reduce((sum, { size }) => sum + size, 0));
  for (const [index, file] of files.entries()) given[`file${index}`] = await bytesOf(file);
  return call("load", { state: readState(form), ...given });
}

async function loadExample() {
  const reply = await fetch(page.dataset.example);
  if (!reply.ok) throw new Error(`The example is missing from this site (HTTP ${reply.status}).`);
  return load([new File([await reply.blob()], page.dataset.exampleName)]);
}

const openFiles = (files) =>
  open(() => load(files), { doing: `Reading ${files.map(({ name }) => name).join(", ")}…` });

const choose = (role, value, refused = false) =>
  open(() => call("choose", { state: readState(form), role, value, refused }));

async function showDrawnAhead() {
  const { views, parts } = await drawnAhead;
  const [state, initial] = [readState(form), readState(form, true)];
  const onlyBudget = Object.keys(state).every((name) => name === "budget" || state[name] === initial[name]);
  const frame = (onlyBudget && views?.[state.budget]) || {};
  if (live) return;
  show(Object.fromEntries(Object.entries(frame).map(([name, part]) => [name, parts[part]])));
  for (const element of page.querySelectorAll(".desk [data-region]")) {
    const fresh = element.dataset.region in frame || element.dataset.region === "curve";
    element.toggleAttribute("data-stale", !(fresh && frame.answer !== undefined));
  }
}

function unseenRegions() {
  const offScreen = ({ top, bottom }) => top > innerHeight || bottom < 0;
  const regions = [...page.querySelectorAll("[data-region]")];
  return regions.filter((part) => offScreen(part.getBoundingClientRect())).map((part) => part.dataset.region);
}

async function redraw() {
  await opening;
  // Moves made while Python was busy collapse into one more call.
  for (let asked; asked !== moves; ) {
    asked = moves;
    work.pause();
    try {
      const drawn = await call("draw", { state: readState(form), unseen: unseenRegions() });
      present(drawn);
      if (asked === moves) slider.set(drawn.slider);
    } catch (error) {
      const failed = document.documentElement.dataset.scorer === "failed";
      showMessage(trouble, failed ? "Without the scorer, only the example’s budget can move." : error.message);
    }
  }
  drawing = undefined;
  if (live) work.start();
}

function moved() {
  moves++;
  showReadouts(form);
  saveState(form);
  if (!live) showDrawnAhead();
  drawing ??= redraw();
}

async function save(name) {
  await drawing;
  await work.settled();
  const rules = [...document.styleSheets].filter(({ href }) => href).flatMap((sheet) => [...sheet.cssRules]);
  const styles = rules.map(({ cssText }) => cssText).join("\n");
  saveFile(name, await call("export", { name, styles }), "application/octet-stream");
}

document.addEventListener("input", ({ target }) => target.form === form && moved());
form.addEventListener("submit", (event) => event.preventDefault());
page.addEventListener("change", ({ target }) => {
  if (target.dataset.role) choose(target.dataset.role, target.value, target.form.dataset.columns === "refused");
});
page.addEventListener("click", (event) => {
  const { dataset, download } = event.target;
  if (dataset.flip !== undefined) choose("lower_is_riskier", dataset.flip);
  if (dataset.loadExample !== undefined) open(loadExample);
  if (dataset.save !== undefined && live) {
    event.preventDefault();
    save(download).catch((error) => showMessage(message, error.message));
  }
});

const zone = page.querySelector(".drop");
dropZone(zone, openFiles);
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    page.classList.toggle("dragging", name === "dragover");
    if (name === "drop" && !zone.contains(event.target)) {
      openFiles([...event.dataTransfer.files]);
      scrollTo({ top: 0 });
    }
  });
}

open(loadExample, { quietly: true });
restoreState(form);
if (JSON.stringify(readState(form)) !== JSON.stringify(readState(form, true))) moved();
