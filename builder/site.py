"""Building the site into a folder."""

import pkgutil
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from ..scoring.board import task_results
from ..scoring.catalogue import list_tasks, load_task
from ..scoring.entries import load_entries
from ..scoring.errors import InputError
from ..scoring.files import SCRATCH, check_format, json_bytes, read_json_object
from ..scoring.outputs import save_outputs
from . import pages
from .draft import MANIFEST, Site

SITE_FORMAT = "observerbench.site.v1"


def build_site(
    out: Path,
    packs: Sequence[Path] = (),
    repository: str | None = None,
    base_url: str | None = None,
) -> None:
    """Build into `out`. A build that fails leaves what was there."""
    made_before = earlier_files(out)
    site = draft_site(packs, repository, base_url)
    for module in pkgutil.iter_modules(pages.__path__):
        import_module(f".{module.name}", pages.__name__).add_pages(site)
    publish(site, out, made_before)


def draft_site(
    packs: Sequence[Path] = (), repository: str | None = None, base_url: str | None = None
) -> Site:
    """A site with no pages yet. A pack takes the place of a task with the same ID."""
    tasks = {task.id: task for task in (*list_tasks(), *map(load_task, packs))}
    for task in tasks.values():
        task.verify()
        load_entries(task)
        task_results(task)
    return Site(list(tasks.values()), repository, base_url)


def publish(site: Site, out: Path, made_before: frozenset[str] = frozenset()) -> None:
    manifest = json_bytes({"schema_version": SITE_FORMAT, "files": sorted(site.files)})
    save_outputs(out, {**site.files, MANIFEST: manifest}, made_before | {MANIFEST})


def earlier_files(out: Path) -> frozenset[str]:
    if not out.exists() or (
        out.is_dir() and all(SCRATCH.fullmatch(path.name) for path in out.iterdir())
    ):
        return frozenset()
    if not (out / MANIFEST).is_file():
        raise InputError(
            f"{out} is not a site that ObserverBench built. Choose a new or empty folder."
        )
    manifest = read_json_object(out / MANIFEST)
    check_format(manifest.get("schema_version"), SITE_FORMAT, str(out / MANIFEST))
    return frozenset(manifest.get("files", ()))
