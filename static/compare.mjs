// The Compare page. Its state is the settings in its address, the files and the column choices.
// Whenever one changes, `catchUp` has Python draw that state, and marks what isn't drawn yet.

import { takeFiles } from "./compare-drop.mjs";
import { keptSettings, LoadedFiles } from "./compare-files.mjs";
import { readingControls } from "./compare-reading.mjs";
import { budgetSlider } from "./compare-slider.mjs";
import { backgroundWork } from "./compare-work.mjs";
import { saveFile } from "./files.mjs";
import { frames } from "./live.mjs";
import { page } from "./page-state.mjs";
import { markStale, region, show, showMessage } from "./regions.mjs";
import { fetchLibrary, scorer } from "./scorer.mjs";

const root = document.querySelector("[data-compare]");
const form = document.getElementById("settings");
const [message, trouble, saving] = ["message", "trouble", "saving"].map((name) => root.querySelector(`[data-${name}]`));
// The regions of figures. The others hold controls, or lie inside one of these.
const results = [...root.querySelectorAll(".desk [data-region]")].filter(
  ({ dataset }) => !/^(marker|pair|unapplied|.*-controls)$/.test(dataset.region),
);
const resultNames = results.map(({ dataset }) => dataset.region);
const call = (name, given) => scorer.call(`compare.page.${name}`, given);

page.attach(form);
const files = new LoadedFiles(() => changeFiles(() => files.restore(), { save: false }));
const reading = readingControls(root, {
  onEdit,
  onKeep: (wanted) => changeFiles(() => files.keepOnly(wanted)),
  onNamesakes: (answer) => changeFiles(() => addFiles(answer === "cancel" ? [] : namesakes, answer)),
  onSaveColumns: saveColumns,
});
const slider = budgetSlider(form, (budget) => page.set({ budget }));
const work = backgroundWork(root.querySelector("[data-work]"), call, changed);
const frameAt = frames(root.dataset.frames);

let listing = files.restore().then(restoreSettings);
let catchingUp;
let changes = 0;
// Changes to the column choices that Python has yet to make, and the files that it has open.
const edits = [];
let opened;
// Until this is true, the page shows the example as the builder drew it.
let live = false;
let example;
let budgetIsChosen = true;
// Files that wait to be told whether they replace those of their names.
let namesakes = [];

const isExample = () => !files.entries.length && !Object.keys(files.choices).length && !edits.length;
const isAsBuilt = () => !live && isExample() && !Object.keys(page.given).length;
const isOpen = () => opened?.entries === files.entries && opened.choices === files.choices && !edits.length;

function changed() {
  changes++;
  saving.textContent = "";
  work.pause();
  markStale(resultNames);
  // The links lead to the example's reports, and a click now saves this state's instead.
  for (const link of root.querySelectorAll("[data-save]")) link.href = "#save";
  keepSettings();
  if (!live) showDrawnAhead();
  catchingUp ??= catchUp();
}

function onEdit(edit) {
  edits.push(edit);
  changed();
}

function changeFiles(change, { save = true } = {}) {
  listing = listing.then(async () => {
    showMessage(message);
    const hadFiles = files.entries.length > 0;
    try {
      await change();
    } catch (error) {
      return showMessage(message, error.message);
    }
    edits.length = 0;
    if (hadFiles && !files.entries.length) forgetSettings();
    if (save) saveFiles();
    reading.list(files);
  });
  changed();
}

async function addFiles(arrivals, aboutNamesakes) {
  const undecided = await files.add(arrivals, aboutNamesakes);
  const waiting = namesakes.filter(({ name }) => !aboutNamesakes && !undecided.some((one) => one.name === name));
  reading.askAbout((namesakes = [...waiting, ...undecided]));
}

// An address with settings of its own comes before those that were kept.
function restoreSettings() {
  const { given, chosen } = keptSettings.get();
  if (!files.entries.length || !given) return;
  if (!Object.keys(page.given).length) page.set(given, { quietly: true });
  if (page.given.budget === given.budget) budgetIsChosen = chosen;
}

const keepSettings = () => files.entries.length && keptSettings.set({ given: page.given, chosen: budgetIsChosen });

// Prices and the plan's settings are about the monitors of the files that have gone.
function forgetSettings() {
  const theirs = Object.keys(page.given).filter((name) => /^(price:|plan_|first$|second$)/.test(name));
  page.set(Object.fromEntries(theirs.map((name) => [name, undefined])), { quietly: true });
  keptSettings.set(undefined);
  reading.askAbout((namesakes = []));
}

const saveFiles = () => files.save().then(() => reading.list(files));

async function catchUp() {
  root.setAttribute("aria-busy", "true");
  let drawn;
  // Changes made while Python was busy collapse into one more round.
  for (let seen; seen !== changes; ) {
    seen = changes;
    drawn = false;
    await listing;
    if (page.given.budget === undefined) budgetIsChosen = false;
    // The page is complete already, so this round only warms Python up.
    const warmingUp = !changes && isAsBuilt();
    if (warmingUp) root.removeAttribute("aria-busy");
    try {
      if (!isOpen()) await openFiles(warmingUp);
      if (isOpen() && !opened.refused) drawn = await draw(warmingUp);
      showMessage(trouble);
    } catch (error) {
      const failed = document.documentElement.dataset.scorer === "failed";
      if (live || !failed) markStale(resultNames);
      if (failed) showMessage(region("question"), !isExample() && "Your files can’t be read without the scorer.");
      if (!warmingUp) showMessage(trouble, failed ? "Without the scorer, only the example’s budget can move." : error.message);
    }
    if (seen !== changes) root.setAttribute("aria-busy", "true");
  }
  catchingUp = undefined;
  keepSettings();
  root.removeAttribute("aria-busy");
  if (drawn) work.start();
}

async function fetchExample() {
  const reply = await fetch(root.dataset.example);
  if (!reply.ok) throw new Error(`The example is missing from this site (HTTP ${reply.status}).`);
  return { name: root.dataset.exampleName, id: "example", file: new File([await reply.blob()], "example.csv") };
}

async function openFiles(warmingUp) {
  const { entries, choices } = files;
  if (entries !== opened?.entries && (live || !isExample())) reading.awaited(entries);
  // Every table needs these, so they download while Python starts.
  await Promise.all([scorer.start(), ...["monitors", "numpy", "arro3", "bs4"].map(fetchLibrary)]);
  const given = entries.length ? entries : [(example ??= await fetchExample())];
  if (entries !== files.entries) return;
  const reply = await call("open_files", {
    names: given.map(({ name }) => name),
    ids: given.map(({ id }) => id),
    paths: given.map(({ file }) => file).filter(Boolean),
    absent: given.filter(({ file }) => !file).map(({ name }) => name),
    prices: entries.length ? {} : JSON.parse(root.dataset.examplePrices),
    choices,
    edits: edits.splice(0),
    state: page.state,
  }).catch((error) => {
    // Python can't go on after a library has crashed on a file. The next call starts it afresh.
    scorer.stop();
    const failure = `These files could not be read, so one may be damaged. ${error.message}`;
    return { failure, choices, regions: { reading: "", columns: "" } };
  });
  opened = undefined;
  if (entries !== files.entries) return;
  if (JSON.stringify(reply.choices) !== JSON.stringify(choices)) {
    files.choices = reply.choices;
    saveFiles();
  }
  opened = { entries, choices: files.choices, refused: !reply.budget };
  if (warmingUp) return;
  live = true;
  region("answer").style.minHeight = "";
  reading.show(reply, opened.refused);
  // The example has a budget of its own. Other files get one that suits them, until one is chosen.
  if (!budgetIsChosen) page.set({ budget: entries.length ? reply.budget : undefined }, { quietly: true });
}

async function draw(warmingUp) {
  const asked = changes;
  const offScreen = ({ top, bottom }) => top > innerHeight || bottom < 0;
  const unseen = (element) => element.closest("details:not([open])") || offScreen(element.getBoundingClientRect());
  const below = resultNames.filter((_, at) => unseen(results[at]));
  const drawn = await call("draw", { state: page.state, unseen: below });
  if (warmingUp) {
    // A long file needs these, and the example doesn't.
    await scorer.call("libraries.load", { modules: ["arro3.io", "arro3.compute"] });
    return false;
  }
  // While a slider moves, the answer may grow but not shrink, so that nothing under it jumps.
  if (opened.drawn) region("answer").style.minHeight = `${region("answer").offsetHeight}px`;
  live = opened.drawn = true;
  show(drawn.regions);
  if (asked === changes) slider.set(drawn.slider);
  for (const name of resultNames) markStale([name], asked !== changes || drawn.stale.includes(name));
  return true;
}

// Before Python is up, the example's budget moves through views that the builder drew.
async function showDrawnAhead() {
  const asked = changes;
  const [frame] = await Promise.all([frameAt(page.state), listing]);
  const onlyBudget = Object.keys(page.given).every((name) => name === "budget");
  if (live || asked !== changes || !frame || !onlyBudget || !isExample()) return;
  const { slider: position, ...regions } = frame;
  show(regions);
  slider.set(JSON.parse(position));
  markStale(["curve"], false);
}

async function save(link) {
  const name = link.download;
  saving.textContent = `${name} follows as soon as its figures are ready.`;
  try {
    for (let seen; seen !== changes; await work.settled()) {
      seen = changes;
      await catchingUp;
    }
    if (trouble.textContent || !opened?.drawn) throw new Error("Nothing was saved: these settings have no figures.");
    const rules = [...document.styleSheets].filter(({ href }) => href).flatMap((sheet) => [...sheet.cssRules]);
    const styles = rules.map(({ cssText }) => cssText).join("\n");
    saveFile(name, await call("export", { name, styles }), "application/octet-stream");
    saving.textContent = "";
  } catch (error) {
    saving.textContent = error.message;
  }
}

async function saveColumns() {
  await catchingUp;
  const name = "columns.json";
  await call("export", { name }).then(
    (text) => saveFile(name, text, "application/octet-stream"),
    (error) => showMessage(message, error.message),
  );
}

page.onChange((names) => {
  budgetIsChosen ||= names.includes("budget");
  changed();
});
takeFiles(root, (arriving) =>
  changeFiles(async () => {
    const arrivals = await arriving;
    if (!arrivals.length) throw new Error("That folder holds no log or table.");
    await addFiles(arrivals);
  }),
);
root.addEventListener("click", (event) => {
  const link = event.target.closest("[data-save]");
  if (!link || (isAsBuilt() && link.hash !== "#save")) return;
  event.preventDefault();
  if (!live && !changes) changed();
  save(link);
});
// A link opens the fold that it leads to.
const openLinked = () => root.querySelector(".fold:target")?.setAttribute("open", "");
addEventListener("hashchange", openLinked);
addEventListener("pageshow", ({ persisted }) => persisted && changeFiles(() => files.restore(), { save: false }));

listing.then(() => {
  reading.list(files);
  openLinked();
  // No setting that was asked for stays folded away.
  for (const field of form.elements) if (field.name in page.given) field.closest("details")?.setAttribute("open", "");
  if (isAsBuilt()) catchingUp ??= catchUp();
  else changed();
});
