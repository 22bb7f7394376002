// The list of files, and the controls that say how they are read.

import { markStale, region, show, showMessage } from "./regions.mjs";

// `onEdit` gets a change to the column choices, `onKeep` a test for the files to keep, and
// `onNamesakes` the answer about files whose names are taken.
export function readingControls(root, { onEdit, onKeep, onNamesakes, onSaveColumns }) {
  const part = (name) => root.querySelector(`[data-${name}]`);
  const [list, editor, source] = [part("file-list"), part("editor-of-columns"), part("source")];
  let listed = [];

  // What was pressed is about to go, and the keyboard's place with it.
  const keepPlace = () => source.focus({ preventScroll: true });

  root.addEventListener("change", ({ target }) => {
    const { field, about } = target.dataset;
    if (field) onEdit({ field, about, value: target.type === "checkbox" ? target.checked : target.value });
  });
  region("columns").addEventListener("submit", (event) => event.preventDefault());
  root.addEventListener("click", ({ target }) => {
    const { changes, guessAgain, remove, forget, keepLast, openColumns, namesake, saveColumns, loadColumns } = target.dataset;
    if (changes) onEdit({ changes: JSON.parse(changes) });
    else if (guessAgain !== undefined) onEdit({});
    else if (remove) onKeep(({ id }) => id !== remove);
    else if (forget !== undefined) onKeep(() => false);
    else if (keepLast !== undefined) onKeep((entry) => entry === listed.at(-1));
    else if (namesake) onNamesakes(namesake);
    else if (saveColumns !== undefined) return onSaveColumns();
    else if (loadColumns !== undefined) return part("saved-columns").click();
    else if (openColumns) return reveal(editor.querySelector(`[data-field="${openColumns}"]`));
    else return;
    keepPlace();
  });

  function reveal(field) {
    editor.open = true;
    if (!field) return;
    field.closest("details").open = true;
    field.focus();
  }

  // A patch changes attributes, which a control that was touched no longer follows.
  function resetFields() {
    for (const field of region("columns").elements) {
      if (field.options) for (const option of field.options) option.selected = option.defaultSelected;
      else if (field.type === "checkbox") field.checked = field.defaultChecked;
      else if (field.type === "text" && field !== document.activeElement) field.value = field.defaultValue;
    }
  }

  return {
    list({ entries, storageFailed }) {
      if (entries !== listed) {
        // A visitor's own files are checked before the answer is read. The example needs no check.
        if (!entries.length !== !listed.length) editor.open = entries.length > 0;
        if (!entries.length) showMessage(region("question"));
        list.replaceChildren(...entries.map(({ id, name, file }) => {
          const item = part("file-item").content.firstElementChild.cloneNode(true);
          item.querySelector("span").textContent = name;
          item.classList.toggle("absent", !file);
          Object.assign(item.querySelector("button"), { ariaLabel: `Remove ${name}` }).dataset.remove = id;
          return item;
        }));
      }
      listed = entries;
      part("files").hidden = !entries.length;
      for (const about of root.querySelectorAll("[data-about-example]")) about.hidden = entries.length > 0;
      const kept = storageFailed ? "failed" : entries.every((entry) => entry.kept) ? "all" : "some";
      for (const note of root.querySelectorAll("[data-kept]")) note.hidden = note.dataset.kept !== kept;
    },

    askAbout(namesakes) {
      const notice = part("namesakes");
      notice.hidden = !namesakes.length;
      notice.querySelector("span").textContent = new Intl.ListFormat("en").format(namesakes.map(({ name }) => name));
    },

    awaited(entries) {
      showMessage(region("question"), entries.length ? "Reading the files…" : "", "note");
      markStale(["reading", "columns"]);
    },

    // With files that are `refused`, no figures are shown at all.
    show({ regions, failure }, refused) {
      show(regions);
      if (failure) showMessage(region("question"), failure);
      resetFields();
      root.classList.toggle("refused", refused);
      editor.hidden = !regions.columns;
      if (refused) editor.open = true;
    },
  };
}
