// The visitor's files and column choices. They are kept in this browser's storage and nowhere else.

// Up to this many bytes in all are copied. Larger files are read where they lie, and not kept.
const KEPT_BYTES = 200_000_000;
// Two sites on one host don't share their files.
const DATABASE = `observerbench:${location.pathname.replace(/index\.html$/, "")}`;

const finished = (request, event = "success") =>
  new Promise((resolve, reject) => {
    request.addEventListener(event, () => resolve(request.result));
    for (const failure of ["error", "abort"]) request.addEventListener(failure, () => reject(request.error));
  });

async function inStorage(mode, use) {
  const opening = indexedDB.open(DATABASE);
  opening.onupgradeneeded = () => opening.result.createObjectStore("kept");
  const database = await finished(opening);
  try {
    const transaction = database.transaction("kept", mode);
    const [result] = await Promise.all([use(transaction.objectStore("kept")), finished(transaction, "complete")]);
    return result;
  } finally {
    database.close();
  }
}

async function sameBytes(first, second) {
  if (first.size !== second.size) return false;
  if (first.size > KEPT_BYTES) return first.lastModified === second.lastModified;
  const [a, b] = await Promise.all([first, second].map(async (file) => new Uint8Array(await file.arrayBuffer())));
  return a.every((byte, index) => byte === b[index]);
}

// The settings that go with the files, for a visitor who comes back by a plain link.
export const keptSettings = {
  get() {
    try {
      return JSON.parse(localStorage.getItem(DATABASE)) ?? {};
    } catch {
      return {};
    }
  },
  set(settings) {
    try {
      if (settings) localStorage.setItem(DATABASE, JSON.stringify({ version: 1, ...settings }));
      else localStorage.removeItem(DATABASE);
    } catch {
      // The address still holds them.
    }
  },
};

// `entries` are { id, name, file, kept }. A file that was not kept has no `file` after a reload.
export class LoadedFiles {
  entries = [];
  choices = {};
  storageFailed = false;
  #tabs = new BroadcastChannel(DATABASE);
  #writing = Promise.resolve();

  // Every tab shows the one list, so that none overwrites another's unseen.
  constructor(onChangeElsewhere) {
    this.#tabs.onmessage = onChangeElsewhere;
  }

  async restore() {
    const read = async (store) => {
      const { entries = [], choices = {} } = (await finished(store.get("list"))) ?? {};
      const files = await Promise.all(entries.map(({ id }) => finished(store.get(id))));
      return { choices, entries: entries.map((entry, at) => ({ ...entry, file: files[at], kept: !!files[at] })) };
    };
    const stored = !this.storageFailed && (await inStorage("readonly", read).catch(() => {}));
    if (!stored) return;
    // A file that is open here stays open, even one that was too large to keep.
    const entries = stored.entries.map((entry) => this.entries.find(({ id }) => id === entry.id) ?? entry);
    const same = entries.length === this.entries.length && entries.every((entry, at) => entry === this.entries[at]);
    if (!same) this.entries = entries;
    this.choices = stored.choices;
  }

  // `arrivals` are { name, file }. Returns those that it left out, because another file has their
  // name and `namesakes` doesn't say whether to "replace" that one or "keep" both.
  async add(arrivals, namesakes) {
    let entries = this.entries;
    const undecided = [];
    for (const { name, file } of arrivals) {
      const namesake = entries.find((entry) => entry.name === name);
      if (namesake?.file && (await sameBytes(namesake.file, file))) continue;
      const wasListed = this.entries.includes(namesake);
      if (wasListed && namesake.file && !namesakes) {
        undecided.push({ name, file });
        continue;
      }
      const replaced = wasListed && (namesakes === "replace" || !namesake.file) && namesake;
      const others = entries.filter((entry) => entry !== replaced);
      let free = name;
      for (let copy = 2; others.some((entry) => entry.name === free); copy++) {
        free = name.replace(/(\.[^./]*)?$/, ` (${copy})$1`);
      }
      const kept = others.reduce((sum, other) => sum + (other.kept ? other.file.size : 0), file.size) <= KEPT_BYTES;
      // A copy can still be read after the original is saved again or moved.
      const readable = kept ? new File([await file.arrayBuffer()], file.name) : file;
      // Choices belong to an ID. A file that was too large to keep comes back under its own.
      const id = replaced && !replaced.file ? replaced.id : crypto.getRandomValues(new Uint32Array(2)).join("-");
      const entry = { id, name: free, file: readable, kept };
      entries = replaced ? entries.map((other) => (other === replaced ? entry : other)) : [...entries, entry];
    }
    // Choices that were made before there were files are about the example.
    if (!this.entries.length) this.choices = {};
    this.entries = entries;
    return undecided;
  }

  keepOnly(wanted) {
    this.entries = this.entries.filter(wanted);
    if (!this.entries.length) this.choices = {};
  }

  save() {
    const { entries, choices } = this;
    const write = async (store) => {
      const stored = await finished(store.getAllKeys());
      for (const key of stored) if (!entries.some(({ id }) => id === key)) store.delete(key);
      for (const { id, file, kept } of entries) if (kept && !stored.includes(id)) store.put(file, id);
      if (!entries.length && !Object.keys(choices).length) return;
      store.put({ version: 2, entries: entries.map(({ id, name }) => ({ id, name })), choices }, "list");
    };
    this.#writing = this.#writing
      .then(() => inStorage("readwrite", write))
      .then(() => this.#tabs.postMessage("changed"))
      .then(() => (this.storageFailed = false), () => (this.storageFailed = true));
    return this.#writing;
  }
}
