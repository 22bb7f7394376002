"""The worker: libraries on demand, and files by path."""

CALL = """async ([source, ahead]) => {
  const script = document.querySelector('[href*="static/scorer."], [src*="static/scorer."]');
  const { scorer, fetchLibrary } = await import(script.href ?? script.src);
  if (ahead) await fetchLibrary(ahead);
  const task = document.querySelector("[data-task]").dataset.task;
  const uploads = [new File(["one"], "a.csv"), new File(["two"], "a.csv")];
  await scorer.call("board.render", { task, uploads }).catch(() => {});
  return scorer.call("practice.submit", { task, source }).catch((error) => error.message);
}"""
READ_FILES = """
import pathlib
raise ValueError([path.read_text() for path in sorted(pathlib.Path("/files").glob("*/a.csv"))][:2])
"""


def test_each_library_is_downloaded_once_when_it_is_first_needed(visit):
    page = visit(None)
    asked = []
    page.context.on("request", lambda sent: asked.append(sent.url.rpartition("/")[2].split(".")[0]))
    page.goto(page.base + "walkthrough/")

    def run(source, ahead=None):
        return page.evaluate(CALL, [source, ahead])

    assert "['one', 'two']" in run(READ_FILES)
    libraries = ["numpy", "bs4", "python_calamine", "arro3", "monitors"]
    assert not set(asked) & set(libraries)

    page.context.route("**/python_calamine.*", lambda route: route.abort(), times=1)
    assert "python_calamine, which could not be downloaded" in run("import python_calamine")
    page.problems.clear()
    asked.clear()
    source = "import numpy, bs4, python_calamine, arro3.io, observerbench.scoring.plan.rule\n"
    source += "raise ValueError(numpy.arange(4).sum())"
    assert run(source, ahead="numpy").endswith("ValueError: 6")
    assert run(source).endswith("ValueError: 6")
    assert sorted(asked) == sorted(libraries)
