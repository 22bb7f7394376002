// The visitor's code, which survives a reload. A plain text area holds it until CodeMirror is needed.

const FORMAT = "observerbench.editor.v1";

export class Editor {
  #field;
  #view;
  #key;
  #note;
  #bringBack;
  #onChange;
  #faultyLine;
  // Code that the example or a file took the place of, the latest first.
  #replaced = [];

  // `box` is the element of the `editor` macro in templates/parts.html.
  constructor(box, { onRun, onChange }) {
    this.#field = box.querySelector("textarea");
    this.#note = box.querySelector(".editor-note");
    this.#bringBack = box.querySelector("[data-bring-back]");
    this.#key = `observerbench:editor:${box.dataset.editor}`;
    this.#onChange = onChange;
    this.#load();
    this.#field.addEventListener("input", () => this.#edited());
    box.querySelector("[data-restart]").addEventListener("click", () => this.replace(this.#field.defaultValue));
    this.#bringBack.addEventListener("click", () => {
      const source = this.#replaced.shift();
      if (this.#isOwn()) this.#replaced.push(this.source);
      this.#put(source);
      this.#edited();
    });
    // Every tab holds the same code, so that none saves an old copy over another's.
    addEventListener("storage", ({ key }) => key === this.#key && this.#follow());
    addEventListener("pageshow", ({ persisted }) => persisted && this.#follow());
    const watcher = new IntersectionObserver(([{ isIntersecting }]) => {
      if (!isIntersecting) return;
      watcher.disconnect();
      this.#upgrade(onRun).catch(() => (this.#note.textContent = "The full editor could not be downloaded. This plain one works."));
    });
    watcher.observe(box);
  }

  get source() {
    return this.#field.value;
  }

  // Undo brings the visitor's code back, and so does a button, even after a reload.
  replace(source) {
    if (this.#isOwn() && this.source !== source) this.#replaced = [...new Set([this.source, ...this.#replaced])];
    this.#put(source);
    this.#edited();
  }

  // Marks the line that an error is on; no line clears the mark.
  markLine(line) {
    this.#faultyLine = line;
    this.#view?.markLine(line);
  }

  async #upgrade(onRun) {
    const { codeView } = await import("./code-view.mjs");
    const onEdit = (source) => {
      this.#field.value = source;
      this.#edited();
    };
    this.#view = await codeView(this.#field, { onRun, onEdit });
    this.markLine(this.#faultyLine);
  }

  #isOwn() {
    return this.source.trim() && this.source !== this.#field.defaultValue;
  }

  #put(source) {
    this.#field.value = source;
    this.#view?.replace(this.source);
  }

  #follow() {
    this.#load();
    this.#onChange();
  }

  #load() {
    try {
      const stored = JSON.parse(localStorage.getItem(this.#key));
      if (stored && stored.schema_version !== FORMAT) {
        this.#key = undefined;
        this.#note.textContent = "Your saved code is from a newer release. It is kept, but edits here are not saved.";
      } else if (stored) {
        this.#replaced = stored.replaced ?? [];
        this.#put(stored.source);
      }
    } catch {
      // Storage is blocked or holds something else: start from the example.
    }
    this.#bringBack.hidden = !this.#replaced.length;
  }

  #edited() {
    this.#faultyLine = undefined;
    this.#replaced = this.#replaced.filter((source) => source !== this.source);
    this.#bringBack.hidden = !this.#replaced.length;
    this.#onChange();
    if (!this.#key) return;
    try {
      localStorage.setItem(this.#key, JSON.stringify({ schema_version: FORMAT, source: this.source, replaced: this.#replaced }));
    } catch {
      this.#note.textContent = "This browser won't save your code. Copy it before you leave.";
    }
  }
}
