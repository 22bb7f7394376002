"""The runner guides: a door for each thing that an observer can produce, and its short path."""

from dataclasses import dataclass

from ..site import Site
from ..text import PROJECT


@dataclass(frozen=True)
class Guide:
    slug: str
    produces: str
    summary: str
    scores: str


GUIDES = (
    Guide(
        "effects",
        "The effect of an edit",
        "It predicts what switching off a set of attention heads will do to the model’s output.",
        "Its error, and how far its chosen edit lands from the aim.",
    ),
    Guide(
        "safety",
        "A risk score",
        "It reads a proposed action, or the model that proposed it, and says how unsafe that is.",
        "How well it ranks, and the harm that gets past a fixed budget.",
    ),
    Guide(
        "control",
        "An estimate of a hidden state",
        "It estimates a value inside a model, and says which way to push to steer that value.",
        "Its error, and how far the steered value stays from its goal.",
    ),
)


def add_pages(site: Site) -> None:
    for path in sorted((PROJECT / "examples").glob("*.ipynb")):
        site.file(f"run/notebooks/{path.name}", path.read_bytes(), hashed=False)
    site.page(
        "run/",
        "guides.html",
        title="Run your observer",
        description="From a method to its two scores, for effects, safety and control.",
        guides=GUIDES,
        text=site.text("run", "run/"),
    )
    for guide in GUIDES:
        address = f"run/{guide.slug}/"
        site.page(
            address,
            "guide.html",
            title=f"Run an observer: {guide.slug}",
            description=guide.summary,
            guides=GUIDES,
            guide=guide,
            text=site.text(f"run_{guide.slug}", address),
        )
