// Makes every <form data-view> or <form data-frames> live: its regions follow the page's state.

import { page } from "./page-state.mjs";
import { markStale, region, show, showMessage } from "./regions.mjs";
import { Stopped, scorer } from "./scorer.mjs";

const root = document.documentElement;
const STALE_AFTER_MS = 100;

// Frames are views that the builder drew ahead. Gives a function from a state to its regions, if any.
export function frames(address) {
  const stored = address && fetch(address).then((reply) => reply.json()).catch(() => ({}));
  return async (state) => {
    const { names, views, parts } = (await stored) || {};
    const frame = views?.[names.map((name) => state[name] ?? "").join("|")];
    return frame && Object.fromEntries(Object.entries(frame).map(([name, part]) => [name, parts[part]]));
  };
}

class LiveView {
  #form;
  #frameAt;
  #moves = 0;
  #shown = 0;
  #asking;
  // Frames answer whatever they hold, so that a slider never waits for Python. A page turns them
  // off while it shows something that they lack.
  useFrames = true;

  constructor(form) {
    this.#form = form;
    this.#frameAt = frames(form.dataset.frames);
    const names = [...form.elements].map(({ name }) => name);
    page.attach(form).onChange((changed) => changed.some((name) => names.includes(name)) && this.draw());
    if (names.some((name) => name in page.given)) queueMicrotask(() => this.draw());
    // Open the task ahead, so that the first move is as quick as the rest.
    else if (form.dataset.view && root.dataset.scorer) this.ask(page.state).catch(() => {});
  }

  // A page may replace this, to give Python more than the state.
  ask(state, more, onPrint) {
    const { view, task, given = "{}" } = this.#form.dataset;
    return scorer.call(view, { task, state, ...JSON.parse(given), ...more }, onPrint);
  }

  async draw() {
    const move = ++this.#moves;
    this.#form.setAttribute("aria-busy", "true");
    setTimeout(() => this.#shown < move && this.#markStale(), STALE_AFTER_MS);
    const { view } = this.#form.dataset;
    if (this.useFrames) {
      const frame = await this.#frameAt(page.state);
      if (frame) return this.#show(frame, move);
    }
    if (view) return (this.#asking ??= this.#catchUp());
    this.#fail("The figures for this setting could not be downloaded. Reload the page.");
  }

  // Moves made while Python is busy collapse into one more call.
  async #catchUp() {
    do {
      try {
        await scorer.start();
        const move = this.#moves;
        this.#show(await this.ask(page.state), move);
      } catch (error) {
        if (error instanceof Stopped || this.#shown === this.#moves) continue;
        const failed = root.dataset.scorer === "failed";
        this.#fail(failed ? "This setting needs the scorer, so the figures have not changed." : error.message);
        break;
      }
    } while (this.#shown < this.#moves);
    this.#asking = undefined;
  }

  #show(regions, move) {
    if (move <= this.#shown) return;
    this.#shown = move;
    if (move === this.#moves) this.#form.removeAttribute("aria-busy");
    if (region("trouble")) showMessage(region("trouble"));
    show(regions);
  }

  #fail(message) {
    this.#markStale();
    this.#form.removeAttribute("aria-busy");
    if (region("trouble")) showMessage(region("trouble"), message);
  }

  #markStale() {
    markStale(this.#form.dataset.regions?.split(" ") ?? []);
  }
}

const forms = [...document.querySelectorAll("form[data-view], form[data-frames]")];
// By their forms' IDs.
export const liveViews = Object.fromEntries(forms.map((form) => [form.id, new LiveView(form)]));
