"""Packs that others published, brought into the user's cache and checked against pinned hashes."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..scoring.errors import InputError, quote
from ..scoring.storage.files import cache_folder, read_bytes, sha256, write_files

TIMEOUT_S = 30
MAX_DOWNLOAD_BYTES = 5_000_000


@dataclass(frozen=True)
class PublishedPack:
    name: str
    credit: str
    address: str  # of the files themselves
    page: str  # where a person can see them
    files: Mapping[str, str]  # name: SHA-256

    @property
    def folder(self) -> Path:
        return cache_folder() / "packs" / self.name

    @property
    def fetched(self) -> bool:
        return all(
            (self.folder / name).is_file() and sha256(read_bytes(self.folder / name)) == digest
            for name, digest in self.files.items()
        )


_PINNED = "32f8e38a73f8c511ea37d7dbe5ac9d6a80d7b29e/practice/qwen_copy_v2_b040"
QWEN_COPY = PublishedPack(
    name="qwen-copy-v2",
    credit="Vijay Erramilli's ObserverBench (doi:10.5281/zenodo.22136091)",
    address=f"https://raw.githubusercontent.com/kwisatzh/observerbench/{_PINNED}",
    page=f"https://github.com/kwisatzh/observerbench/tree/{_PINNED}",
    files={
        "task_card.json": "ed7f468b0966a98ecf099b70f0a062c2b7810fa909513e125002bb78aeef1e2f",
        "calibration_measurements.csv": (
            "0bc61b231fd22bbd3cce7de84143260d85b474aeac344fcbfe301ab6d610c24f"
        ),
        "queries.csv": "8bac007e800b92e76f82b8892265103a307885e87e4974430873a12c1a6bb773",
        "targets.csv": "bfefd7370fbf38a59929dbc327f96198b8be2c450a9288b16c19033b238884e9",
        "action_outcomes.csv": "906cb3faa1129b26e69aa6123431b914d42dfe8cd46482876ee281e84d0ee8f1",
    },
)
PUBLISHED_PACKS = {QWEN_COPY.name: QWEN_COPY}


def published_pack(name: str) -> PublishedPack:
    if name not in PUBLISHED_PACKS:
        known = ", ".join(PUBLISHED_PACKS)
        raise InputError(f"No published pack is named {quote(name)}. Use: {known}.")
    return PUBLISHED_PACKS[name]


def fetch_pack(pack: PublishedPack, source: str) -> Path:
    """Bring the pack from `source`, an address or a folder. It appears whole or not at all."""
    files = {name: _read(source, name) for name in pack.files}
    problems = [
        f"{name} has SHA-256 {sha256(data)}, not {pack.files[name]}."
        for name, data in files.items()
        if sha256(data) != pack.files[name]
    ]
    if problems:
        raise InputError(f"{source} does not hold the published pack. Nothing was kept.", problems)
    write_files(pack.folder, files)
    return pack.folder


def _read(source: str, name: str) -> bytes:
    if not source.startswith(("https://", "http://")):
        return read_bytes(Path(source) / name, MAX_DOWNLOAD_BYTES)
    from http.client import HTTPException
    from urllib.request import urlopen

    address = f"{source.rstrip('/')}/{name}"
    try:
        with urlopen(address, timeout=TIMEOUT_S) as response:
            return bytes(response.read(MAX_DOWNLOAD_BYTES))  # a longer file fails its hash
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(
            f"{address} can't be downloaded: {getattr(error, 'reason', error)}. Nothing was kept. "
            "Try again, or save the pack's files in a folder and give it with --from."
        ) from None
