// The page's side of the scorer: Python's `scoring`, in a worker.

const root = document.documentElement;
const address = (name) => new URL(root.dataset[name], location.href).href;

// Python's libraries, by the name that it imports. One download serves every worker of the page.
const libraries = Object.fromEntries(
  Object.keys(root.dataset)
    .filter((key) => key.startsWith("library"))
    .map((key) => [key.slice("library".length).toLowerCase(), address(key)]),
);
const downloads = new Map();

// Downloads a library ahead of its first import, while Python stays free to answer. It never
// rejects: after a failure the import tries again, and says what is wrong.
export function fetchLibrary(name) {
  if (!downloads.has(name)) {
    const download = fetch(libraries[name]).then((reply) => (reply.ok ? reply.arrayBuffer() : undefined));
    downloads.set(name, download.catch(() => {}).then((bytes) => keepLibrary(name, bytes)));
  }
  return downloads.get(name);
}

const downloaded = new Map();
function keepLibrary(name, bytes) {
  if (bytes) downloaded.set(name, bytes);
  else downloads.delete(name);
}

// Each File has a folder of its own in the worker, so that names may repeat.
const folders = new WeakMap();
let folderCount = 0;
function folderOf(file) {
  if (!folders.has(file)) folders.set(file, `/files/${++folderCount}`);
  return folders.get(file);
}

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
  #calls = 0;
  #librariesSent;

  constructor(onState = () => {}) {
    this.onState = onState;
  }

  // Whether a call is under way, or waiting for Python to start.
  get busy() {
    return this.#calls > 0;
  }

  start() {
    this.#started ??= this.#start();
    return this.#started;
  }

  // Calls a function of views/, such as "board.render". A Uint8Array arrives as bytes, an array
  // of Files as their paths, and `task`, the address of a task's archive, as a Task.
  call(view, given = {}, onPrint) {
    this.#calls++;
    return this.#call(view, given, onPrint).finally(() => this.#calls--);
  }

  async #call(view, { task, ...given }, onPrint) {
    await this.start();
    for (const [library, bytes] of downloaded) {
      if (!this.#librariesSent.has(library)) this.#worker.postMessage({ library, bytes });
      this.#librariesSent.add(library);
    }
    const message = { view, args: {}, files: {}, mounts: [], archive: task && new URL(task, location.href).href };
    for (const [name, value] of Object.entries(given)) {
      if (Array.isArray(value) && value[0] instanceof File) {
        message.mounts.push(...value.map((file) => [folderOf(file), file]));
        message.args[name] = value.map((file) => `${folderOf(file)}/${file.name}`);
      } else message[value instanceof Uint8Array ? "files" : "args"][name] = value;
    }
    return this.#send(message, onPrint);
  }

  // Ends whatever is running; its calls reject with Stopped. The next call starts afresh.
  stop() {
    // Python may throw as it is ended, and that must not pass for a failure of the next worker.
    if (this.#worker) Object.assign(this.#worker, { onmessage: null, onerror: (event) => event.preventDefault() }).terminate();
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
      this.#librariesSent = new Set();
      this.#worker.onmessage = ({ data }) => this.#receive(data);
      this.#worker.onerror = (event) => {
        const cause = event.message ?? "its script is missing, or was not sent as text/javascript";
        this.#rejectAll(new ScorerError(`The worker failed: ${cause}. Reload the page.`));
      };
      const start = { runtime: address("runtime"), scoring: address("scoring"), libraries };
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

  #receive({ id, printed, error, line, value, fetching, fetched, bytes }) {
    if (fetching) return this.onState("ready", `Downloading ${fetching}, once…`);
    if (fetched) {
      if (bytes) downloads.set(fetched, Promise.resolve(keepLibrary(fetched, bytes)));
      return this.onState("ready");
    }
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
    ready: cause ?? "Python is ready. Nothing leaves your browser.",
    failed: `The scorer could not start. ${cause}`,
  };
  for (const status of document.querySelectorAll(".scorer-status")) status.textContent = words[state];
}

// The page's own scorer. Slow work that can be cancelled may use a second `new Scorer()`.
export const scorer = new Scorer(announce);

if (root.dataset.scorer === "loading") scorer.start().catch(() => {});
