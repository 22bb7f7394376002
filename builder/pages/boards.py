"""A board for each task, and a page for each of its entries."""

from collections.abc import Iterator
from functools import partial
from itertools import product

from ...scoring.catalogue import LEADERBOARDS
from ...scoring.entries import CARD_FILE, Entry, load_entries
from ...scoring.files import json_bytes
from ...scoring.task import TASK_FORMAT, Task, predictions_name
from ...views import board
from ...views.controls import Control, State
from ...views.practice import headline
from ..draft import Site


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
        regions=board.render(task, {}),
        frames=site.frames(slug, _states(controls), partial(board.render, task)),
        results=site.file(f"{address}results.json", json_bytes(site.results(task)), hashed=False),
        fixed_results=site.file(f"data/{slug}-results.json", json_bytes(site.results(task))),
    )
    for entry in load_entries(task).values():
        _add_entry(site, task, entry, f"{address}entries/{entry.name}/")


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
    budget, row = [
        (result["measurement_budget"], row)
        for result in site.results(task)["boards"]
        for row in result["rows"]
        if row["observer"] == entry.name
    ][-1]
    shipped = task.format == TASK_FORMAT and task.folder.parent == LEADERBOARDS
    command = f"observerbench score {task.name if shipped else 'PACK'} {predictions_name(budget)}"
    site.page(
        address,
        "entry.html",
        title=f"{row['title']} on {site.label(task)}",
        description=f"The card, scores and worst cases of {row['title']} on {site.label(task)}.",
        task=task,
        card=entry.card,
        row=row,
        budget=budget,
        figures=headline(row),
        details=board.views_of(task).entry(task, entry.name) if task.rescorable else "",
        downloads=[CARD_FILE, *files],
        command=f"{command} --card {CARD_FILE}" + (f" --measurements {budget}" if budget else ""),
        shipped=shipped,
    )
