// A small Python editor on a <textarea>: line numbers, indentation, and text that survives a reload.

const FORMAT = "observerbench.editor.v1";
const INDENT = "    ";

export class Editor {
  // `box` is the element of the `editor` macro in templates/parts.html.
  constructor(box) {
    this.field = box.querySelector("textarea");
    this.gutter = box.querySelector(".gutter");
    this.note = box.querySelector(".editor-note");
    this.key = `observerbench:editor:${box.dataset.editor}`;
    this.field.value = this.#saved() ?? this.field.defaultValue;
    this.markLine();
    this.field.addEventListener("input", () => {
      this.markLine();
      this.#save();
    });
    this.field.addEventListener("scroll", () => (this.gutter.scrollTop = this.field.scrollTop));
    this.field.addEventListener("keydown", (event) => this.#press(event));
    box.querySelector("[data-restart]").addEventListener("click", () => this.replace(this.field.defaultValue));
  }

  get source() {
    return this.field.value;
  }

  // As an edit, so that Undo brings the visitor's text back.
  replace(source) {
    this.field.focus();
    this.field.select();
    document.execCommand("insertText", false, source);
    this.field.setSelectionRange(0, 0);
    this.field.scrollTop = 0;
  }

  // Numbers the lines, and marks the one that an error is on.
  markLine(line) {
    const numbers = this.source.split("\n").map((_, index) => {
      const className = index + 1 === line ? "faulty" : "";
      return Object.assign(document.createElement("span"), { textContent: index + 1, className });
    });
    this.gutter.replaceChildren(...numbers);
    const faulty = numbers[line - 1];
    if (faulty) this.field.scrollTop = faulty.offsetTop - this.field.clientHeight / 2;
    this.gutter.scrollTop = this.field.scrollTop;
  }

  // Tab is left to move the focus, so a keyboard is never trapped here.
  #press(event) {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    if (event.ctrlKey || event.metaKey) return this.onRun?.();
    const line = this.source.slice(0, this.field.selectionStart).split("\n").pop();
    const indent = line.match(/^\s*/)[0] + (line.trimEnd().endsWith(":") ? INDENT : "");
    document.execCommand("insertText", false, `\n${indent}`);
  }

  #saved() {
    try {
      const stored = JSON.parse(localStorage.getItem(this.key));
      if (!stored || stored.schema_version === FORMAT) return stored?.source;
      this.key = undefined;
      this.note.textContent = "Your saved code is from a newer release. It is kept, but edits here are not saved.";
    } catch {
      // Storage is blocked or holds something else: start from the example.
    }
  }

  #save() {
    if (!this.key) return;
    try {
      localStorage.setItem(this.key, JSON.stringify({ schema_version: FORMAT, source: this.source }));
    } catch {
      this.note.textContent = "This browser won't save your code. Copy it before you leave.";
    }
  }
}
