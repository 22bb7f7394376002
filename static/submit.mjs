// The Submit page. Python writes the card, checks the files and zips the bundle.

import { bytesOf, dropZone, saveFile } from "./files.mjs";
import { page } from "./page-state.mjs";
import { markStale, region, show, showMessage } from "./regions.mjs";
import { scorer } from "./scorer.mjs";

const KEPT = "observerbench:card";
const form = document.querySelector("#submission");
const part = (name) => document.querySelector(`[data-${name}]`);
const zone = (name) => part(`file="${name}"`).querySelector(".drop");
const chosen = () => document.querySelector("#task").selectedOptions[0].dataset;
const typed = () => Object.fromEntries(new FormData(form));
const files = {};
let bundle;
// What the verdict is about: nothing yet, the "example", or the visitor's "own" files.
let subject;
let checks = 0;
let typing;

function showTask() {
  const { kind, task, template } = chosen();
  Object.assign(part("pack"), { href: task, download: `${page.state.task}.zip` });
  if (template) part("blank").href = template;
  for (const element of form.querySelectorAll("[data-kinds]")) {
    element.hidden = !element.dataset.kinds.split(" ").includes(kind);
  }
  part("try").hidden = !template;
}

function hold(name, data, label) {
  const caption = zone(name).querySelector("span");
  caption.dataset.empty ??= caption.textContent;
  caption.textContent = data ? `${label} is loaded. Drop another to replace it.` : caption.dataset.empty;
  zone(name).classList.toggle("filled", Boolean(data));
  files[name] = data;
  part("card-fields").disabled = Boolean(files.card);
  part("use-form").hidden = !files.card;
}

// A bundle is only ever offered for the files and fields as they now stand.
function withdraw() {
  clearTimeout(typing);
  part("save-bundle").disabled = true;
  markStale(["verdict", "next"]);
  return ++checks;
}

async function exampleFiles() {
  const fields = [...form.querySelectorAll("[data-example]")].map(({ name, dataset }) => [name, dataset.example]);
  const predictions = await bytesOf(await (await fetch(chosen().template)).blob());
  return { form: { access: "inputs", ...Object.fromEntries(fields) }, predictions, is_example: true };
}

async function check(about, prepare) {
  subject = about;
  const mine = withdraw();
  try {
    await prepare?.();
    const given = about === "example" ? await exampleFiles() : { form: typed(), ...files };
    const answer = await scorer.call("submit.check", { task: chosen().task, repository: form.dataset.repository, ...given });
    if (mine !== checks) return;
    show(answer.regions);
    showMessage(region("trouble"));
    bundle = answer.bundle;
    const textContent = about === "example" ? "Save the example’s bundle" : "Save the bundle";
    Object.assign(part("save-bundle"), { hidden: !bundle, disabled: false, textContent });
  } catch (error) {
    if (mine === checks) showMessage(region("trouble"), `The files were not checked. ${error.message}`);
  }
}

for (const name of ["predictions", "card"]) {
  dropZone(zone(name), ([file]) => check("own", async () => hold(name, await bytesOf(file), file.name)));
}
page.attach(document.querySelector("#choice")).onChange(() => {
  showTask();
  if (subject) check(subject === "example" && chosen().template ? "example" : "own");
});
form.addEventListener("input", ({ target }) => {
  if (target.form !== form || target.type === "file") return;
  try {
    sessionStorage.setItem(KEPT, JSON.stringify(typed()));
  } catch {
    // Storage is blocked, so a reload will empty the form.
  }
  if (subject !== "own") return;
  withdraw();
  typing = setTimeout(() => check("own"), 400);
});
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  await check("own");
  region("verdict").scrollIntoView({ block: "nearest" });
});
part("use-form").addEventListener("click", () => {
  form.querySelector(".primary").focus();
  check("own", () => hold("card"));
});
part("try").addEventListener("click", () => check("example"));
part("save-bundle").addEventListener("click", () => {
  const bytes = Uint8Array.from(atob(bundle.content), (letter) => letter.charCodeAt(0));
  saveFile(bundle.name, bytes, "application/zip");
});

try {
  for (const [name, value] of Object.entries(JSON.parse(sessionStorage.getItem(KEPT)) ?? {})) form.elements[name].value = value;
} catch {
  // Nothing usable was kept.
}
showTask();
