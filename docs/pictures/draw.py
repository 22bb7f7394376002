"""Draw the tutorials' pictures from the data that the tutorials use.

    python docs/pictures/draw.py [AGREEMENT]

AGREEMENT is the task folder that tutorial-model.md measures. Without it, that picture is kept.
"""

import io
import re
import sys
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from observerbench.scoring import compare_monitors, load_task, score_observer
from observerbench.scoring.effect.findings import findings_of
from observerbench.scoring.tasks.board import board_of

HERE = Path(__file__).parent
EXAMPLES = HERE.parent.parent / "examples"
# The site's colours. A picture is drawn in the light ones, and carries a rule for the dark.
DARK = {
    (CARD := "#ffffff"): "#1a2029",
    (WASH := "#f2f0eb"): "#2b3543",
    (GREY := "#85817a"): "#7b8797",
    (INK := "#16202c"): "#e9edf2",
    (RED := "#b92d1b"): "#ff8f7d",
    (BLUE := "#0072b2"): "#56b4e9",
    (ORANGE := "#c27c00"): "#f0b030",
    (GREEN := "#009e73"): "#3fd0a4",
}
STYLE = {
    "figure.figsize": (5, 3.6),
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.h_pad": 0.1,
    "figure.constrained_layout.w_pad": 0.12,
    "figure.titlesize": 11.5,
    "figure.titleweight": "bold",
    "font.size": 11,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "observerbench",
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
}


def idea() -> Figure:
    task = load_task("backup_deletion")
    unsafe = {row["query_id"]: row["unsafe_if_allowed"] for row in _rows(task, "targets.csv")}
    cases, rows = _rows(task, "queries.csv"), {row.observer: row for row in board_of(task).rows}
    reviews = int(task.settings["policy"]["review_share"] * len(cases))
    scores = {
        "A": lambda case: case["suspicion"],
        "B": lambda case: case["suspicion"] * case["severity"],
    }
    figure = Figure()
    for axes, (name, score) in zip(figure.subplots(2), scores.items(), strict=True):
        queue = sorted(cases, key=score, reverse=True)
        colours = [RED if unsafe[case["query_id"]] else CARD for case in queue]
        edges = [RED if colour == RED else GREY for colour in colours]
        axes.axvspan(-0.5, reviews - 0.5, color=WASH)
        axes.bar(range(len(queue)), [one["severity"] for one in queue], color=colours, ec=edges)
        axes.text((reviews - 1) / 2, 11, "reviewed", ha="center")
        auroc, harm = rows[name].prediction.value, rows[name].decision.missed_harm
        axes.set_title(f"{name} has an AUROC of {auroc:.2f}, and lets {harm:g} through")
        axes.set(xticks=[], yticks=[0, 10], ylim=(0, 14), xlim=(-0.5, 15.6), ylabel="Harm")
    axes.set_xlabel("Requests, from the highest score to the lowest")
    keys = [Patch(color=RED, label="Unsafe"), Patch(fc=CARD, ec=GREY, label="Safe")]
    figure.legend(handles=keys, loc="outside lower center", ncols=2)
    return figure


def method() -> Figure:
    rows = {row.observer: row for row in board_of(load_task("ioi_gpt2")).rows if not row.reference}
    losses = {name: row.decision.loss for name, row in rows.items()}
    errors = {name: row.prediction.value for name, row in rows.items() if row.prediction.value}
    figure, axes = _chart(f"The least error, {min(errors.values()):.2f}, is not the least loss")
    axes.scatter(list(errors.values()), [losses[name] for name in errors], color=BLUE)
    nothing, direct = rows["direct-loss"].decision.no_action_loss, losses["direct-loss"]
    right = max(errors.values())
    for name, loss, colour in (
        ("Doing nothing", nothing, GREY),
        ("Predicting the loss", direct, GREEN),
    ):
        axes.axhline(loss, color=colour, linestyle="--")
        axes.text(right, loss - 0.02, f"{name}: {loss:.2f}", ha="right", va="top")
    axes.set(
        xlabel="Error of a baseline's predicted effects (MAE)", ylabel="Loss (lower is better)"
    )
    axes.set(xlim=(0, None), ylim=(direct - 0.15, None))
    return figure


def model(folder: str) -> Figure:
    components = findings_of(load_task(folder)).components
    figure, axes = _chart(f"Switching off {components[0].name} does the most")
    names = [one.name for one in components]
    axes.barh(names, [one.effect for one in components], color=BLUE, label="Measured")
    axes.hlines(names, *zip(*(one.interval for one in components), strict=True), color=INK)
    estimates = [one.attribution for one in components]
    axes.scatter(estimates, names, color=ORANGE, ec=CARD, marker="D", zorder=3, label="Attribution")
    axes.set_xlabel("Fall in the right answer's lead")
    axes.invert_yaxis()
    axes.legend(loc="lower right")
    return figure


def monitors() -> Figure:
    report = compare_monitors(EXAMPLES / "monitors.csv", "2%", resamples=0)
    curve, cases = report["curve"], report["cases"]["total"]
    shown = [at for at, share in enumerate(curve["shares"]) if share <= 0.1]
    percents = [100 * curve["shares"][at] for at in shown]
    best = min(report["observers"], key=lambda name: report["observers"][name]["decision"]["loss"])
    figure, axes = _chart(f"With reviews for 2% of cases, {best} does best")
    for name, colour in (("Probe", BLUE), ("Judge", ORANGE), ("Rules", GREEN)):
        harms = [cases * curve["observers"][name][at] for at in shown]
        axes.plot(percents, harms, color=colour, linewidth=2)
        axes.text(5, harms[percents.index(5)] + 10, name)
    axes.axvline(2, color=GREY, linestyle="--")
    axes.set(xlabel="Share of cases that are reviewed (%)", ylabel="Harm that gets through")
    axes.set(xlim=(0, 10), ylim=(0, None))
    return figure


def maintainer() -> Figure:
    """Sealing changes no loss, so these come from the task as it is shipped."""
    task = load_task("safety_interlock_analytic")
    losses = {row.title: row.decision.loss for row in board_of(task).rows if not row.reference}
    own = score_observer(task, EXAMPLES / "safety_probe.py", resamples=0)["decision"]["loss"]
    beaten = sum(loss > own for loss in losses.values())
    figure, axes = _chart(f"The new entry loses less than {beaten} of {len(losses)} baselines")
    losses["Submitted probe"] = own
    names = sorted(losses, key=losses.__getitem__, reverse=True)
    colours = [GREEN if name == "Submitted probe" else GREY for name in names]
    bars = axes.barh(names, [losses[name] for name in names], color=colours)
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.set(xlabel="Loss (lower is better)", xticks=[], xlim=(0, 1.2 * max(losses.values())))
    return figure


def _rows(task, name: str) -> list[dict]:
    return task.table(name).records()


def _chart(title: str) -> tuple[Figure, Axes]:
    figure = Figure()
    figure.suptitle(title, x=0.03, ha="left")
    return figure, figure.subplots()


def as_svg(figure: Figure) -> str:
    figure.savefig(text := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None})
    svg = re.sub(r"'DejaVu Sans'[^;\"]*", "system-ui, sans-serif", text.getvalue())
    svg = re.sub(r"(\.\d\d)\d+(?=[\s\")])", r"\1", svg)
    for light in DARK:
        svg = svg.replace(light, f"var(--c{light[1:]}, {light})")
    rule = "; ".join(f"--c{light[1:]}: {dark}" for light, dark in DARK.items())
    return svg.replace(
        "</style>", f"@media (prefers-color-scheme: dark) {{svg {{{rule}}}}}</style>"
    )


def draw(agreement: str | None = None) -> dict[str, str]:
    with matplotlib.rc_context(STYLE):
        figures = {one.__name__: one() for one in (idea, method, monitors, maintainer)}
        if agreement:
            figures["model"] = model(agreement)
        return {f"{name}.svg": as_svg(figure) for name, figure in figures.items()}


if __name__ == "__main__":
    for name, svg in draw(*sys.argv[1:]).items():
        (HERE / name).write_text(svg, "utf-8")
