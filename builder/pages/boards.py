"""A board for each task, and a page for each of its entries."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import product

from ...scoring.storage.files import json_bytes
from ...scoring.tasks.board import board_of
from ...scoring.tasks.catalogue import LEADERBOARDS
from ...scoring.tasks.entries import CARD_FILE, Entry, load_entries
from ...scoring.tasks.kinds import NO_ACTION
from ...scoring.tasks.task import TASK_FORMAT, Task, predictions_name
from ...scoring.wording import sentence
from ...views import board
from ...views import entry as entry_view
from ...views.effect_findings import findings_view
from ...views.pickers import Control, State
from ...views.rendering import Regions
from ...views.safety import AS_IT_IS
from ..site import Site
from ..tool_requests import published_requests, real_requests
from . import heads


def add_pages(site: Site) -> None:
    for task in site.tasks:
        if task.source != "reported":
            add_board(site, task)


def add_board(site: Site, task: Task) -> None:
    slug, controls = site.slug(task), board.controls(task)
    address = f"leaderboards/{slug}/"
    # Pickers are drawn ahead in full, so only a board with sliders needs the scorer at once.
    live = any(control.slider for control in controls)
    site.page(
        address,
        "board.html",
        title=f"Board: {site.label(task)}",
        description=task.summary,
        scripts=["board.mjs"],
        styles=["board.css"],
        scorer="now" if live else "on demand" if task.rescorable else None,
        task=task,
        controls=controls,
        live=live,
        explorer=heads.address_of(site, task),
        findings=findings_view(task),
        withheld=_withheld(task),
        regions=board.render(task, {}),
        frames=site.frames(slug, _states(controls), partial(board.render, task)),
        results=site.file(f"{address}results.json", site.results(task), hashed=False),
        fixed_results=site.file(f"data/{slug}-results.json", site.results(task)),
        **published_requests(site, task),
    )
    for entry in load_entries(task).values():
        _add_entry(site, task, entry, f"{address}entries/{entry.name}/")


def _withheld(task: Task) -> list[str]:
    """Why the board has no intervals, if it has too few cases. Its references say nothing else."""
    found = board_of(task)
    return list(map(sentence, found[NO_ACTION].warnings)) if NO_ACTION in found else []


def _states(controls: list[Control]) -> Iterator[State]:
    """Every pick with the sliders at rest, then the first slider's stops."""
    at_rest = {control.name: control.default for control in controls}
    pickers = [control for control in controls if not control.slider]
    for picks in product(*(picker.options for picker in pickers)):
        yield at_rest | {picker.name: pick for picker, pick in zip(pickers, picks, strict=True)}
    for slider in [control for control in controls if control.slider][:1]:
        yield from (at_rest | {slider.name: stop} for stop in slider.options)


def _add_entry(site: Site, task: Task, entry: Entry, address: str) -> None:
    files = {predictions_name(budget): data for budget, data in entry.files.items()}
    for name, data in {CARD_FILE: json_bytes(entry.card), **files}.items():
        site.file(address + name, data, hashed=False)
    budgets = [size for size in task.measurement_budgets if size in entry.files]
    budget = max(budgets, default=None)
    title, slug = board_of(task, budget)[entry.name].title, site.slug(task)
    shipped = task.format == TASK_FORMAT and task.folder.parent == LEADERBOARDS

    @cache
    def details(size: int | None) -> Regions:
        practice, argument = f"../../../../practice/{slug}/", task.name if shipped else "PACK"
        return entry_view.render(task, entry.name, size, practice, argument, real_requests(task))

    def draw(state: State) -> Regions:
        size = int(state["measurements"]) if "measurements" in state else budget
        return details(size) | entry_view.scores(task, state, entry.name)

    controls = entry_view.controls(task, entry.name)
    live = any(control.slider for control in controls)
    offered = [control for control in controls if len(control.options) > 1]
    frames = None
    if offered and not live:
        frames = site.frames(f"{slug}-{entry.name}", _states(offered), draw)
    site.page(
        address,
        "entry.html",
        title=f"{title} on {site.label(task)}",
        description=f"The card, scores and worst cases of {title} on {site.label(task)}.",
        scripts=["live.mjs", "misses.mjs"] if live else ["live.mjs"] if offered else [],
        styles=["board.css"],
        scorer="on demand" if live else None,
        observer=entry.name,
        own_rate=AS_IT_IS,
        task=task,
        name=title,
        card=entry.card,
        regions=draw({}),
        controls=offered,
        frames=frames,
        downloads=[CARD_FILE, *files],
        shipped=shipped,
        **published_requests(site, task),
    )
