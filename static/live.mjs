// Makes every <form data-view> or <form data-frames> live: a change redraws the page's regions.
// Frames are views that the builder drew ahead. They answer until the scorer is up.

import { region, show, showMessage } from "./regions.mjs";
import { Stopped, scorer } from "./scorer.mjs";
import { readState, restoreState, saveState, showReadouts } from "./state.mjs";

const views = new Map();
const extras = new Map();

// Draws a form's view again. From now on its function also gets `extra`, which frames can't show.
export function redraw(form, extra) {
  if (extra) extras.set(form, extra);
  return views.get(form)();
}

function connect(form) {
  const { view, task, frames: framesAddress } = form.dataset;
  const frames = framesAddress && fetch(framesAddress).then((reply) => reply.json()).catch(() => ({}));
  let latest = 0;
  let asking = false;

  async function ask() {
    if (asking) return;
    asking = true;
    form.setAttribute("aria-busy", "true");
    try {
      await scorer.start();
      // Moves made while Python was busy collapse into one more call.
      for (let asked; asked !== latest; ) {
        asked = latest;
        show(await scorer.call(view, { task, state: readState(form), ...extras.get(form) }));
      }
      if (region("trouble")) showMessage(region("trouble"));
    } catch (error) {
      const failed = document.documentElement.dataset.scorer === "failed";
      const message = failed ? "This setting needs the scorer, so the figures have not changed." : error.message;
      if (!(error instanceof Stopped) && region("trouble")) showMessage(region("trouble"), message);
    } finally {
      asking = false;
      form.removeAttribute("aria-busy");
    }
  }

  async function draw() {
    const move = ++latest;
    showReadouts(form);
    const ready = document.documentElement.dataset.scorer === "ready";
    if (extras.has(form) || (view && ready && !form.dataset.running)) return ask();
    const stored = await frames;
    if (move !== latest) return;
    const state = readState(form);
    const frame = stored?.views?.[stored.names.map((name) => state[name] ?? "").join("|")];
    if (!frame) return view && ask();
    show(Object.fromEntries(Object.entries(frame).map(([name, part]) => [name, stored.parts[part]])));
    if (region("trouble")) showMessage(region("trouble"));
  }

  const changed = () => {
    saveState(form);
    draw();
  };
  // A field may stand outside its form and name it instead.
  document.addEventListener("input", (event) => event.target.form === form && changed());
  form.addEventListener("reset", () => setTimeout(changed));
  form.addEventListener("submit", (event) => event.preventDefault());
  views.set(form, draw);

  restoreState(form);
  showReadouts(form);
  if (JSON.stringify(readState(form)) !== JSON.stringify(readState(form, true))) draw();
  // Open the task ahead, so that the first move is as quick as the rest.
  if (view && document.documentElement.dataset.scorer) {
    scorer.call(view, { task, state: readState(form) }).catch(() => {});
  }
}

document.querySelectorAll("form[data-view], form[data-frames]").forEach(connect);
