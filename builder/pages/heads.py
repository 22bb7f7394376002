"""For each task with a cube, a page on which its components are switched off by hand."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...scoring.effect.head_observers import HEAD_GROUPS, group_of, name_of
from ...scoring.tasks.task import Task
from ...views import game, heads
from ...views.pickers import Control
from ...views.rendering import Regions
from ..site import Site

ADDRESS = "heads/"
# Each switches off whole groups. The first is the page's opening state.
IOI_PRESETS = {
    "Name movers": "P",
    "Backups": "B",
    "Both": "PB",
    "All": "PBE",
    "None": "",
}


@dataclass(frozen=True)
class Game:
    """The reader's own search, as it stands before their first move."""

    task: Task
    allowance: int
    aim: Control
    regions: Regions


def address_of(site: Site, task: Task) -> str | None:
    """Where the task's explorer is, if it has one."""
    if not heads.has_cube(task):
        return None
    if site.has(ADDRESS) and task is site.task("ioi_gpt2"):
        return ADDRESS
    return f"leaderboards/{site.slug(task)}/switches/"


def add_pages(site: Site) -> None:
    for task in site.tasks:
        address = address_of(site, task)
        if address == ADDRESS:
            _add_ioi(site, task)
        elif address:
            _add_plain(site, task, address)


def _add_ioi(site: Site, task: Task) -> None:
    cube = heads.load_cube(task)
    effect = {names: cube.effects[cube.mask(names)] for names in ("P", "B", "E", "PB", "PE")}
    search = site.task("ioi_gpt2_search")
    played = Game(search, game.allowance(search), game.aim_control(search), game.render(search, {}))
    _add_explorer(
        site,
        task,
        ADDRESS,
        "heads.html",
        {label: cube.mask(groups) for label, groups in IOI_PRESETS.items()},
        title="Switch heads off",
        description="Switch off any of 13 attention heads in GPT-2, and see the others step in.",
        text=site.text("heads", ADDRESS, task=task, cube=cube, effect=effect, game=played),
        game=played,
        scripts=["heads.mjs", "game.mjs"],
    )


def _add_plain(site: Site, task: Task, address: str) -> None:
    cube = heads.load_cube(task)
    places = range(len(cube.heads))
    strongest = sorted(places, key=lambda place: -abs(cube.alone(place)))
    counts = {"The strongest": 1, "The strongest two": 2, "All": len(places), "None": 0}
    presets = {
        label: "".join(str(int(place in strongest[:count])) for place in places)
        for label, count in counts.items()
    }
    _add_explorer(
        site,
        task,
        address,
        "switches.html",
        presets,
        title=f"Switch {cube.noun}s off: {site.label(task)}",
        description=f"Switch off any of {len(places)} {cube.noun}s, and see the measured effect.",
        scripts=["heads.mjs"],
    )


def _add_explorer(
    site: Site, task: Task, address: str, template: str, presets: Mapping[str, str], **page: Any
) -> None:
    cube, opening = heads.load_cube(task), next(iter(presets.values()))
    # Drawn ahead, so that any first click is answered while the scorer loads.
    one_click = [
        f"{opening[:place]}{1 - int(bit)}{opening[place + 1 :]}"
        for place, bit in enumerate(opening)
    ]
    states = map(heads.state_of, [*presets.values(), *one_click])
    groups: dict[str, list[tuple[int, str]]] = {}
    for place, label in enumerate(cube.heads):
        title = HEAD_GROUPS.get(group_of(label), f"{cube.noun}s").capitalize()
        groups.setdefault(title, []).append((place, name_of(label)))
    site.page(
        address,
        template,
        styles=["heads.css"],
        scorer="now",
        task=task,
        cube=cube,
        groups=groups,
        presets=presets,
        opening=opening,
        regions=heads.render(task, heads.state_of(opening)),
        frames=site.frames(f"{site.slug(task)}-switches", states, partial(heads.render, task)),
        **page,
    )
