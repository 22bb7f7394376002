// The Submit page. Python writes the card, checks the files and zips the bundle.

import { bytesOf, dropZone, saveFile } from "./files.mjs";
import { region, show, showMessage } from "./regions.mjs";
import { scorer } from "./scorer.mjs";
import { setAddress } from "./state.mjs";

const form = document.querySelector("#submission");
const picker = form.elements.task;
const part = (name) => document.querySelector(`[data-${name}]`);
const zone = (name) => part(`file="${name}"`).querySelector(".drop");
const files = {};
let bundle;
let started = false;
let checks = 0;
let typing;

function showTask() {
  const { kind, task, template } = picker.selectedOptions[0].dataset;
  Object.assign(part("pack"), { href: task, download: `${picker.value}.zip` });
  if (template) part("blank").href = template;
  for (const element of form.querySelectorAll("[data-kinds]")) {
    element.hidden = !element.dataset.kinds.split(" ").includes(kind);
  }
  form.querySelector('[for="reads"] + .key').textContent = kind === "effect" ? "measurement_basis" : "observer_input";
  part("try").hidden = started || !template;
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
  part("save-bundle").disabled = true;
  return ++checks;
}

async function check(prepare) {
  clearTimeout(typing);
  started = part("try").hidden = true;
  try {
    await prepare?.();
  } catch (error) {
    return showMessage(region("trouble"), error.message);
  }
  const mine = withdraw();
  try {
    const answer = await scorer.call("submit.check", {
      task: picker.selectedOptions[0].dataset.task,
      form: Object.fromEntries(new FormData(form)),
      repository: form.dataset.repository,
      ...files,
    });
    if (mine !== checks) return;
    show(answer.regions);
    showMessage(region("trouble"));
    bundle = answer.bundle;
    Object.assign(part("save-bundle"), { hidden: !bundle, disabled: false });
    part("card").hidden = false;
    part("card").querySelector("pre").textContent = answer.card;
  } catch (error) {
    if (mine !== checks) return;
    show({ verdict: "<h2>The files were not checked</h2>", next: "" });
    showMessage(region("trouble"), error.message);
  }
}

for (const name of ["predictions", "card"]) {
  dropZone(zone(name), ([file]) => check(async () => hold(name, await bytesOf(file), file.name)));
}
form.addEventListener("input", ({ target }) => {
  if (target === picker) {
    setAddress({ task: picker.value });
    showTask();
  }
  if (!started || target.type === "file") return;
  withdraw();
  clearTimeout(typing);
  typing = setTimeout(check, 400);
});
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  await check();
  region("verdict").scrollIntoView({ block: "nearest" });
});
part("use-form").addEventListener("click", () => {
  form.querySelector(".primary").focus();
  check(() => hold("card"));
});
part("try").addEventListener("click", async () => {
  await check(async () => {
    for (const field of form.querySelectorAll("[data-example]")) field.value ||= field.dataset.example;
    const template = await fetch(part("blank").href);
    hold("predictions", await bytesOf(await template.blob()), "The template, all zeros,");
  });
  part("save-bundle").focus();
});
part("save-bundle").addEventListener("click", () => {
  const bytes = Uint8Array.from(atob(bundle.content), (letter) => letter.charCodeAt(0));
  saveFile(bundle.name, bytes, "application/zip");
});

const asked = new URLSearchParams(location.search).get("task");
if ([...picker.options].some((option) => option.value === asked)) picker.value = asked;
showTask();
