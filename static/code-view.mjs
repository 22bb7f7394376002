// CodeMirror, set up for Python. builder/editor.py publishes its modules.

const folder = new URL(document.documentElement.dataset.codemirror, location.href);
const PACKAGES = ["codemirror-state", "codemirror-view", "codemirror-language", "codemirror-commands", "codemirror-lang-python", "lezer-highlight"];

// Takes the place of a text area. `onEdit` hears of the visitor's edits, and not of replace().
export async function codeView(field, { onRun, onEdit }) {
  const [state, view, language, commands, { python }, { classHighlighter }] = await Promise.all(
    PACKAGES.map((name) => import(new URL(`${name}.js`, folder).href)),
  );
  const { EditorView, Decoration } = view;
  const [markLine, fromPage] = [state.StateEffect.define(), state.Annotation.define()];
  const faultyLine = state.StateField.define({
    create: () => Decoration.none,
    update(marks, change) {
      const line = change.effects.find((effect) => effect.is(markLine));
      if (!line) return change.docChanged ? Decoration.none : marks;
      return Decoration.set(line.value ? Decoration.line({ class: "faulty" }).range(line.value.from) : []);
    },
    provide: (own) => EditorView.decorations.from(own),
  });
  // Tab indents only once the visitor is at work here, so that tabbing through the page is never caught.
  const hadFocus = document.activeElement === field;
  let atWork = hadFocus;
  const { id, labels, value: doc, selectionStart: anchor, selectionEnd: head } = field;
  const editor = new EditorView({
    doc,
    selection: hadFocus ? { anchor, head } : undefined,
    extensions: [
      python(),
      language.indentUnit.of("    "),
      language.indentOnInput(),
      language.bracketMatching(),
      language.syntaxHighlighting(classHighlighter),
      commands.history(),
      view.lineNumbers(),
      EditorView.lineWrapping,
      faultyLine,
      EditorView.contentAttributes.of({ id, tabindex: "0", "aria-label": labels[0].textContent, "aria-describedby": "editor-keys" }),
      EditorView.domEventObservers({
        keydown: ({ key }) => ["Tab", "Shift"].includes(key) || (atWork = key !== "Escape"),
        mousedown: () => (atWork = true),
        blur: () => (atWork = false),
      }),
      view.keymap.of([
        { key: "Mod-Enter", run: () => (onRun(), true) },
        { key: "Tab", run: (it) => atWork && commands.indentMore(it), shift: (it) => atWork && commands.indentLess(it) },
        ...commands.defaultKeymap,
        ...commands.historyKeymap,
      ]),
      EditorView.updateListener.of((update) => {
        const byVisitor = update.transactions.some((change) => change.docChanged && !change.annotation(fromPage));
        if (byVisitor) onEdit(update.state.doc.toString());
      }),
    ],
  });
  labels[0].addEventListener("click", () => editor.focus());
  field.removeAttribute("id");
  field.hidden = true;
  field.after(editor.dom);
  if (hadFocus) editor.focus();
  return {
    replace(insert) {
      if (insert === editor.state.doc.toString()) return;
      const annotations = [fromPage.of(true), commands.isolateHistory.of("full")];
      editor.dispatch({ changes: { from: 0, to: editor.state.doc.length, insert }, annotations });
    },
    markLine(number) {
      const line = number && editor.state.doc.line(Math.min(number, editor.state.doc.lines));
      editor.dispatch({ effects: [markLine.of(line), ...(line ? [EditorView.scrollIntoView(line.from)] : [])] });
    },
  };
}
