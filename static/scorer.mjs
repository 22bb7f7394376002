// The page's side of the scorer: Python's `scoring`, in a worker.

const root = document.documentElement;
const address = (name) => new URL(root.dataset[name], location.href).href;

export class Stopped extends Error {}

// A failure whose message is written for the visitor. `line` is in their own code.
export class ScorerError extends Error {
  constructor(message, line) {
    super(message);
    this.line = line;
  }
}

export class Scorer {
  #worker;
  #started;
  #waiting = new Map();
  #count = 0;

  constructor(onState = () => {}) {
    this.onState = onState;
  }

  start() {
    this.#started ??= this.#start();
    return this.#started;
  }

  // Calls a function of views/, such as "board.render". Uint8Array arguments arrive as
  // bytes, and `task`, the address of a task's archive, as a Task.
  async call(view, { task, ...given } = {}, onPrint) {
    await this.start();
    const message = { view, args: {}, files: {}, archive: task && new URL(task, location.href).href };
    for (const [name, value] of Object.entries(given)) {
      message[value instanceof Uint8Array ? "files" : "args"][name] = value;
    }
    return this.#send(message, onPrint);
  }

  // Ends whatever is running; its calls reject with Stopped. The next call starts afresh.
  stop() {
    this.#worker?.terminate();
    this.#started = undefined;
    this.#rejectAll(new Stopped("Stopped."));
  }

  async #start() {
    this.onState("loading");
    try {
      // A worker made from a blob is bound by the page's content policy; one made from a file is not.
      const script = new URL("./worker.mjs", import.meta.url).href;
      const source = `import { receive } from ${JSON.stringify(script)}; onmessage = receive;`;
      const blob = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
      this.#worker = new Worker(blob, { type: "module" });
      this.#worker.onmessage = ({ data }) => this.#receive(data);
      this.#worker.onerror = (event) => {
        const cause = event.message ?? "its script is missing, or was not sent as text/javascript";
        this.#rejectAll(new ScorerError(`The worker failed: ${cause}. Reload the page.`));
      };
      const start = { runtime: address("runtime"), scoring: address("scoring"), numpy: address("numpy") };
      await this.#send({ start });
      this.onState("ready");
    } catch (error) {
      if (!(error instanceof Stopped)) this.onState("failed", error.message);
      throw error;
    }
  }

  #send(message, onPrint) {
    return new Promise((resolve, reject) => {
      const id = ++this.#count;
      this.#waiting.set(id, { resolve, reject, onPrint });
      this.#worker.postMessage({ id, ...message });
    });
  }

  #receive({ id, printed, error, line, value }) {
    const call = this.#waiting.get(id);
    if (printed !== undefined) return call?.onPrint?.(printed);
    this.#waiting.delete(id);
    if (error === undefined) call?.resolve(value);
    else call?.reject(new ScorerError(error, line));
  }

  #rejectAll(error) {
    for (const call of this.#waiting.values()) call.reject(error);
    this.#waiting.clear();
  }
}

function announce(state, cause) {
  root.dataset.scorer = state;
  const words = {
    loading: "Starting Python in your browser…",
    ready: "Python is ready. Nothing leaves your browser.",
    failed: `The scorer could not start. ${cause}`,
  };
  for (const status of document.querySelectorAll(".scorer-status")) status.textContent = words[state];
}

// The page's own scorer. Slow work that can be cancelled may use a second `new Scorer()`.
export const scorer = new Scorer(announce);

if (root.dataset.scorer === "loading") scorer.start().catch(() => {});
