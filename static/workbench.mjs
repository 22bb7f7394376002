// The workbench of templates/parts.html: an editor with Run and Stop, and a drop zone.
// It knows what each result came from, and so whether that result still describes the page.

import { Editor } from "./editor.mjs";
import { bytesOf, dropZone } from "./files.mjs";
import { showMessage } from "./regions.mjs";
import { Stopped, scorer } from "./scorer.mjs";

// The page's latest result, for a visitor who leaves and presses Back.
const KEPT = `observerbench:result:${location.pathname}`;

function keep(attempt) {
  try {
    sessionStorage.removeItem(KEPT);
    if (attempt) sessionStorage.setItem(KEPT, JSON.stringify(attempt));
  } catch {
    // Storage is blocked or full, so Back will need another Run.
  }
}

function kept() {
  try {
    if (performance.getEntriesByType("navigation")[0]?.type === "back_forward") return JSON.parse(sessionStorage.getItem(KEPT)) ?? undefined;
  } catch {
    // Nothing usable was kept.
  }
}

export class Workbench {
  #box = document.querySelector("[data-workbench]");
  #part = (name) => this.#box.querySelector(`[data-${name}]`);
  #options;
  #watching = 0;
  // An attempt is {input, setting, result}.
  #latest;
  #lastWithResult;

  // attempt(input, {print, deliver, say}) gets {source} or {data, name}, and delivers its result,
  // perhaps more than once. setting() is whatever else a result depends on, as text.
  constructor(options) {
    this.#options = { setting: () => "", scorers: [scorer], ...options };
    this.editor = new Editor(this.#part("editor"), { onRun: () => this.#run(), onChange: () => this.refresh() });
    this.#part("run").addEventListener("click", () => this.#run());
    this.#part("stop").addEventListener("click", () => {
      this.#stop();
      this.#part("run").focus();
    });
    const zone = this.#box.querySelector(".drop");
    if (zone) dropZone(zone, ([file]) => this.#open(file));
    this.#latest = this.#lastWithResult = kept();
    if (this.#latest) queueMicrotask(() => this.refresh());
  }

  get running() {
    return this.#watching > 0;
  }

  // The latest attempt's result, unless it was for another setting.
  get current() {
    return this.#latest?.setting === this.#options.setting() ? this.#latest.result : undefined;
  }

  get lastResult() {
    return this.#lastWithResult?.result;
  }

  // Why the last result doesn't describe the page as it stands; nothing when it does.
  get doubt() {
    const attempt = this.#lastWithResult;
    if (!attempt) return "";
    if (attempt !== this.#latest) return `This is an earlier result${this.running ? "" : ": your last try gave none"}.`;
    if (!this.current) return "This result is for another setting. Score again to replace it.";
    const edited = attempt.input.source !== undefined && attempt.input.source !== this.editor.source;
    return edited ? "Your code has changed since this result. Press Run to replace it." : "";
  }

  refresh() {
    this.#part("stop").disabled = !this.running;
    document.body.classList.toggle("edited", Boolean(this.current && this.doubt));
    this.#options.onChange(this);
  }

  // Runs work(print), which may run the visitor's code: Stop can end it, and a failure is shown.
  async watch(work) {
    this.#watching++;
    this.refresh();
    try {
      return await work((text) => this.#print(text));
    } catch (error) {
      showMessage(this.#part("message"), error.message, error instanceof Stopped ? "note" : "error");
      this.editor.markLine(error.line);
      throw error;
    } finally {
      this.#watching--;
      this.refresh();
    }
  }

  #run() {
    const { source } = this.editor;
    // A second press is ignored until the first has something to show.
    const latest = this.#latest;
    if (!this.running || latest?.underWay || source !== latest?.input?.source) this.#attempt(() => ({ source }));
  }

  async #open(file) {
    if (!file.name.endsWith(".py")) return this.#attempt(async () => ({ data: await bytesOf(file), name: file.name }));
    // Code is loaded for reading; it runs only when the visitor presses Run.
    if (this.running) showMessage(this.#part("message"), `${file.name} will open when this run ends, or when you press Stop.`, "note");
    try {
      this.editor.replace(await scorer.call("bridge.read_source", { data: await bytesOf(file), name: file.name }));
    } catch (error) {
      if (error instanceof Stopped) return this.#open(file);
      showMessage(this.#part("message"), error.message);
    }
  }

  async #attempt(read) {
    const before = this.#latest;
    const attempt = (this.#latest = { setting: this.#options.setting() });
    keep();
    if (this.running) this.#stop();
    const say = (text) => showMessage(this.#part("message"), text, "note");
    const deliver = (result) => {
      this.#lastWithResult = Object.assign(attempt, { result });
      keep({ setting: attempt.setting, input: { source: attempt.input.source }, result });
      this.refresh();
    };
    attempt.over = this.watch(async (print) => {
      await before?.over;
      attempt.input = await read();
      if (attempt !== this.#latest) return;
      say("Running…");
      Object.assign(this.#part("printed"), { textContent: "", hidden: true });
      this.editor.markLine();
      const progress = (text) => say((attempt.underWay = text));
      await this.#options.attempt(attempt.input, { print, deliver, say: progress });
      say();
    }).catch(() => {});
  }

  #stop() {
    for (const one of this.#options.scorers) if (one.busy) one.stop();
    scorer.start().catch(() => {});
  }

  #print(text) {
    this.#part("printed").hidden = false;
    this.#part("printed").append(text);
  }
}
