"""The site while it is being built: its tasks, and the files that pages add to it."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

from markupsafe import Markup

from ..scoring import words
from ..scoring.storage.archives import zip_bytes
from ..scoring.storage.files import json_bytes, read_bytes
from ..scoring.tasks.board import results_of
from ..scoring.tasks.entries import CARD_FILE, load_entries
from ..scoring.tasks.results import DRAWS_FILE, RESULT_FILE
from ..scoring.tasks.safety.data import query_ids
from ..scoring.tasks.task import TASK_FORMAT, Task, once_per_task, predictions_name
from ..views.pickers import State
from ..views.rendering import new_environment
from .assets import Assets, digest, hashed_name
from .board_status import trick_test
from .editor import editor_files
from .runtime import LIBRARIES, library_archive, plotly_bundle, runtime_files, scoring_archive
from .text import PROJECT, render_markdown, split_sections

NAVIGATION = {
    "walkthrough/": "Walkthrough",
    "leaderboards/": "Boards",
    "compare/": "Compare",
    "findings/": "Findings",
    "run/": "Run",
    "submit/": "Submit",
    "docs/": "Docs",
}
# Sections that the navigation leaves out, and the one that each comes with.
LISTED_UNDER = {"heads/": "findings/", "studies/": "findings/"}
CONTENT_POLICY = (
    "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; worker-src 'self' blob:; "
    "connect-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "base-uri 'none'; form-action 'self'"
)
# Lists what a build wrote, which is all that a later build may remove.
MANIFEST = "observerbench-site.json"
SHARED_STYLES = ("base.css", "parts.css", "chart.css")
MODEL_NAMES = {"gpt2": "GPT-2", "gemma-2-9b-it": "Gemma-2-9B-it"}


class Site:
    """Addresses are relative to the site's root, and a page's ends in a slash."""

    def __init__(
        self,
        tasks: Sequence[Task],
        repository: str | None,
        base_url: str | None,
        title: str = "ObserverBench",
        navigation: Mapping[str, str] = NAVIGATION,
    ) -> None:
        self.tasks = tasks
        self.title = title
        self.navigation = navigation
        self.repository = repository
        self.base_url = base_url and base_url.rstrip("/") + "/"
        self.files: dict[str, bytes] = {}
        self.assets = Assets(self.files)
        self._archives: dict[str, str] = {}
        self.templates = new_environment()
        self.templates.globals.update(site=self, model_name=model_name, trick_test=trick_test)

    def has(self, address: str) -> bool:
        """Whether the site has the section that an address is in, so that a page may link to it."""
        section = address.partition("/")[0] + "/"
        return LISTED_UNDER.get(section, section) in self.navigation

    def task(self, name: str) -> Task:
        return next(task for task in self.tasks if task.name == name)

    def slug(self, task: Task) -> str:
        """A task's part of an address. A second version of one name adds its version."""
        return task.name if self.task(task.name).id == task.id else f"{task.name}-{task.version}"

    def model_label(self, task: Task) -> str:
        return _qualified(model_name(task), self._marks(task))

    def label(self, task: Task) -> str:
        """The task's title, with its model unless the title names it."""
        unnamed = task.model is not None and model_name(task) not in task.title
        marks = [mark for mark in self._marks(task) if mark not in task.title]
        return _qualified(task.title, [model_name(task), *marks] if unnamed else marks)

    def _marks(self, task: Task) -> list[str]:
        applies = {
            "reported": task.source == "reported",
            "sealed": task.targets == "sealed",
            "imported": task.format != TASK_FORMAT,
        }
        marks = [mark for mark in applies if applies[mark]]
        if self.slug(task) != task.name:
            return [*marks, task.version]
        alike = {
            one.name for one in self.tasks if (one.title, one.model) == (task.title, task.model)
        }
        if len(alike) > 1 and _cases(task):
            marks.append(words.counted(_cases(task), "case"))
        return marks

    def family_of(self, task: Task, section: str = "leaderboards") -> list[Task]:
        """The same task on each model: ours first, and of those the one with the most cases."""
        family = [other for other in self.tasks if other.family == task.family]
        shown = [other for other in family if section == "leaderboards" or other.rescorable]
        return sorted(
            shown, key=lambda one: (not one.rescorable, one.format != TASK_FORMAT, -_cases(one))
        )

    def results(self, task: Task) -> bytes:
        """The task's results.json."""
        return _results_file(task)

    def file(self, address: str, data: bytes, *, hashed: bool = True) -> str:
        """Publish a file, and return its address."""
        address = hashed_name(address, data) if hashed else address
        self.files[address] = data
        return address

    def archive(self, task: Task) -> str:
        """The task's whole folder as a zip: the visitor's download, and what the scorer opens."""
        if task.id not in self._archives:
            files = {name: task.read(name) for name in task.files}
            if task.format == TASK_FORMAT:
                files["task.json"] = read_bytes(task.folder / "task.json")
                files["results.json"] = self.results(task)
                for name, entry in load_entries(task).items():
                    files[f"entries/{name}/{CARD_FILE}"] = json_bytes(entry.card)
                    for budget, data in entry.files.items():
                        files[f"entries/{name}/{predictions_name(budget)}"] = data
                    for kept in (RESULT_FILE, DRAWS_FILE) if task.targets == "sealed" else ():
                        path = f"entries/{name}/{kept}"
                        files[path] = read_bytes(task.folder / path)
            self._archives[task.id] = self.file(f"data/{self.slug(task)}.zip", zip_bytes(files))
        return self._archives[task.id]

    def frames(
        self, name: str, states: Iterable[State], draw: Callable[[State], Mapping[str, str]]
    ) -> str:
        """Draw a view ahead in each state, for static/live.mjs. Equal regions are stored once."""
        parts: dict[str, int] = {}
        views, names = {}, []
        for state in states:
            names = list(state)
            drawn = draw(state).items()
            regions = {region: parts.setdefault(html, len(parts)) for region, html in drawn}
            views["|".join(state.values())] = regions
        stored = {"names": names, "views": views, "parts": list(parts)}
        return self.file(
            f"data/{name}-frames.json", json.dumps(stored, ensure_ascii=False).encode()
        )

    def text(self, name: str, address: str = "", **context: Any) -> dict[str, Markup]:
        """The sections of site/<name>.md, filled in as a template for the page at `address`."""
        source = (PROJECT / "site" / f"{name}.md").read_text(encoding="utf-8")
        filled = self.templates.from_string(source).render(url=_linker(address), **context)
        return {part: render_markdown(text) for part, text in split_sections(filled).items()}

    def page(
        self,
        address: str,
        template: str,
        *,
        title: str,
        description: str,
        scripts: Sequence[str] = (),
        styles: Sequence[str] = (),
        scorer: Literal["now", "on demand"] | None = None,
        **context: Any,
    ) -> None:
        url = _linker(address)
        scripts = [*(["scorer.mjs"] if scorer == "now" else []), "page.mjs", *scripts]
        imported = set().union(*map(self.assets.imports_of, scripts))
        preview = self.assets.address("preview.png")
        html = self.templates.get_template(template).render(
            address=address,
            title=title,
            description=description,
            url=url,
            asset=lambda name: url(self.assets.address(name)),
            styles=[*SHARED_STYLES, *styles],
            scripts=scripts,
            preloads=sorted(imported - set(scripts)),
            scorer=scorer,
            runtime={"plotly": self._plotly}
            | (self._scorer if scorer else {})
            | ({"codemirror": self._editor} if "editor.mjs" in imported else {}),
            policy=CONTENT_POLICY,
            preview=self.base_url + preview if self.base_url else url(preview),
            **context,
        )
        self.files[f"{address}index.html"] = html.encode()

    def _folder(self, address: str, files: Mapping[str, bytes]) -> str:
        """Publish files that find one another by name: their folder carries the hash."""
        hashes = "".join(digest(data) for _, data in sorted(files.items()))
        folder = f"{address}-{digest(hashes.encode())}/"
        self.files.update({folder + name: data for name, data in files.items()})
        return folder

    @cached_property
    def _editor(self) -> str:
        return self._folder("static/codemirror", editor_files())

    @cached_property
    def _plotly(self) -> str:
        return self.file("runtime/plotly.js", plotly_bundle())

    @cached_property
    def _scorer(self) -> dict[str, str]:
        return {
            "runtime": self._folder("runtime/pyodide", runtime_files()),
            "scoring": self.file("runtime/scoring.zip", scoring_archive()),
            # Some networks block .whl files.
            **{
                f"library-{name}": self.file(f"runtime/{name}.zip", library_archive(name))
                for name in LIBRARIES
            },
        }


@once_per_task
def _results_file(task: Task) -> bytes:
    return json_bytes(results_of(task).to_json())


@once_per_task
def _cases(task: Task) -> int:
    """Of a safety task that can be rescored. Any other counts none."""
    return len(query_ids(task)) if task.kind == "safety" and task.rescorable else 0


def model_name(task: Task) -> str:
    name = task.model.name.rpartition("/")[2] if task.model else "No model"
    return MODEL_NAMES.get(name, name)


def _qualified(name: str, marks: Sequence[str]) -> str:
    return f"{name} ({', '.join(marks)})" if marks else name


def _linker(page: str) -> Callable[[str], str]:
    """Turns an address into a link from `page`, so that the site works under any sub-path."""
    return lambda address: "../" * page.count("/") + address or "./"
