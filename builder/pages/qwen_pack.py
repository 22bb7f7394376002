"""The page for the published Qwen2.5-7B pack: how to get it, and practice on a copy from disk."""

from ...views.disk_pack import PACK_FILES
from ..fetch import QWEN_COPY
from ..site import Site
from ..text import example


def add_pages(site: Site) -> None:
    address = f"practice/{QWEN_COPY.name}/"
    included = next((task for task in site.tasks if task.files == QWEN_COPY.files), None)
    site.page(
        address,
        "qwen_pack.html",
        title="Practice on Qwen2.5-7B",
        description="Score your own observer on the original ObserverBench's Qwen2.5-7B pack.",
        scripts=["disk_pack.mjs"],
        styles=["board.css"],
        scorer="now",
        text=site.text("qwen_pack", address, pack=QWEN_COPY, included=included),
        names=PACK_FILES,
        starter=example("effect_observer.py"),
    )
