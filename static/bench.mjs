// The workbench of templates/parts.html: an editor with Run and Stop, and a drop zone.

import { Editor } from "./editor.mjs";
import { bytesOf, dropZone } from "./files.mjs";
import { showMessage } from "./regions.mjs";
import { Stopped, scorer } from "./scorer.mjs";

const PRINTED_LIMIT = 20_000;

// `submit` gets {source} or {data, name}, and a function that shows what the code prints.
export function workbench(box, submit) {
  const editor = new Editor(box.querySelector("[data-editor]"));
  const [run, stop, message, printed] = ["run", "stop", "message", "printed"].map((name) =>
    box.querySelector(`[data-${name}]`),
  );

  function print(line) {
    if (printed.textContent.length > PRINTED_LIMIT) return;
    printed.hidden = false;
    printed.append(`${line}\n`);
  }

  function setRunning(running) {
    run.setAttribute("aria-disabled", running);
    stop.disabled = !running;
  }

  async function attempt(input) {
    if (!stop.disabled) return;
    setRunning(true);
    showMessage(message, "Running…", "note");
    printed.replaceChildren();
    printed.hidden = true;
    editor.markLine();
    try {
      await submit(await input(), print);
      showMessage(message);
    } catch (error) {
      showMessage(message, error.message, error instanceof Stopped ? "note" : "error");
      editor.markLine(error.line);
    } finally {
      setRunning(false);
    }
  }

  editor.onRun = () => attempt(() => ({ source: editor.source }));
  run.addEventListener("click", editor.onRun);
  stop.addEventListener("click", () => {
    scorer.stop();
    scorer.start().catch(() => {});
    run.focus();
  });
  const zone = box.querySelector(".drop");
  if (zone) {
    dropZone(zone, async ([file]) => {
      // Code is loaded for reading; it runs only when the visitor presses Run.
      if (file.name.endsWith(".py")) editor.replace(await file.text());
      else attempt(async () => ({ data: await bytesOf(file), name: file.name }));
    });
  }
  return editor;
}
