"""Building the site into a folder."""

from collections.abc import Sequence
from pathlib import Path

from ..scoring.errors import InputError
from ..scoring.storage.files import (
    SCRATCH,
    json_bytes,
    read_versioned,
)
from ..scoring.storage.outputs import save_outputs
from ..scoring.tasks.board import results_of
from ..scoring.tasks.catalogue import list_tasks, load_task
from ..scoring.tasks.entries import load_entries
from .pages import (
    boards,
    catalogue,
    compare,
    docs,
    findings,
    guides,
    heads,
    not_found,
    practice,
    qwen_pack,
    reported,
    studies,
    submit,
    walkthrough,
)
from .site import MANIFEST, NAVIGATION, Site

SITE_FORMAT = "observerbench.site.v1"
TITLE = "ObserverBench"
# Those of any site, and those that tell of the shipped tasks.
TASK_PAGES = (boards, catalogue, heads, not_found, practice, reported, submit)
PROJECT_PAGES = (compare, docs, findings, guides, qwen_pack, studies, walkthrough)
OWN_NAVIGATION = {section: NAVIGATION[section] for section in ("leaderboards/", "submit/")}


def build_site(
    out: Path,
    packs: Sequence[Path] = (),
    repository: str | None = None,
    base_url: str | None = None,
    *,
    only: bool = False,
    title: str = TITLE,
) -> None:
    """Build into `out`; with `only`, of the packs alone. A failure leaves what was there."""
    made_before = earlier_files(out)
    site = draft_site(packs, repository, base_url, only=only, title=title)
    for part in TASK_PAGES if only else TASK_PAGES + PROJECT_PAGES:
        part.add_pages(site)
    publish(site, out, made_before)


def draft_site(
    packs: Sequence[Path] = (),
    repository: str | None = None,
    base_url: str | None = None,
    *,
    only: bool = False,
    title: str = TITLE,
) -> Site:
    """A site with no pages yet. A pack takes the place of a shipped task with the same ID."""
    own = {path.resolve(): load_task(path) for path in packs}.values()
    tasks = {task.id: task for task in (*(() if only else list_tasks()), *own)}
    if twins := [task for task in own if tasks[task.id] is not task]:
        raise InputError(
            f"{twins[0].folder} and {tasks[twins[0].id].folder} are both {twins[0].id}, so one "
            "would hide the other. Leave one out, or measure it under another name."
        )
    for task in tasks.values():
        task.verify()
        load_entries(task)
        results_of(task)
    navigation = OWN_NAVIGATION if only else NAVIGATION
    return Site(list(tasks.values()), repository, base_url, title, navigation)


def publish(site: Site, out: Path, made_before: frozenset[str] = frozenset()) -> None:
    manifest = json_bytes({"schema_version": SITE_FORMAT, "files": sorted(site.files)})
    save_outputs(out, {**site.files, MANIFEST: manifest}, made_before | {MANIFEST}, receipt=False)


def earlier_files(out: Path) -> frozenset[str]:
    if not out.exists() or (
        out.is_dir() and all(SCRATCH.fullmatch(path.name) for path in out.iterdir())
    ):
        return frozenset()
    if not (out / MANIFEST).is_file():
        raise InputError(
            f"{out} is not a site that ObserverBench built. Choose a new or empty folder."
        )
    manifest = read_versioned(out / MANIFEST, SITE_FORMAT)
    return frozenset(manifest.get("files", ()))
