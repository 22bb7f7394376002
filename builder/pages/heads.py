"""The head explorer."""

from functools import partial

from ...scoring.effect.head_observers import HEAD_GROUPS, group_of
from ...views import heads
from ..site import Site

ADDRESS = "heads/"
# Each switches off whole groups. The first is the page's opening state.
PRESETS = {
    "Name movers": "P",
    "Backups": "B",
    "Both": "PB",
    "All": "PBE",
    "None": "",
}


def add_pages(site: Site) -> None:
    task = site.task("ioi_gpt2")
    cube = heads.load_cube(task)
    presets = {label: cube.mask(groups) for label, groups in PRESETS.items()}
    opening = next(iter(presets.values()))
    # Drawn ahead, so that any first click is answered while the scorer loads.
    one_click = [
        f"{opening[:place]}{1 - int(bit)}{opening[place + 1 :]}"
        for place, bit in enumerate(opening)
    ]
    states = map(heads.state_of, [*presets.values(), *one_click])
    groups = {
        title: [
            (place, heads.head_name(label))
            for place, label in enumerate(cube.heads)
            if group_of(label) == group
        ]
        for group, title in HEAD_GROUPS.items()
    }
    effect = {names: cube.effects[cube.mask(names)] for names in ("P", "B", "E", "PB", "PE")}
    site.page(
        ADDRESS,
        "heads.html",
        title="Switch heads off",
        description="Switch off any of 13 attention heads in GPT-2, and see the others step in.",
        scripts=["heads.mjs"],
        styles=["heads.css"],
        scorer="now",
        task=task,
        text=site.text("heads", ADDRESS, task=task, cube=cube, effect=effect),
        groups=groups,
        presets=presets,
        opening=opening,
        regions=heads.render(task, heads.state_of(opening)),
        frames=site.frames("heads", states, partial(heads.render, task)),
    )
