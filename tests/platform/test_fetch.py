"""Every download here is from a server that the test starts on loopback."""

from dataclasses import replace

import pytest

from observerbench.builder import fetch
from observerbench.cli import hosting
from observerbench.scoring.errors import InputError
from observerbench.scoring.storage.files import sha256, write_files

FILES = {"task_card.json": b"{}", "queries.csv": b"query_id\nq1\n"}

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture
def mirror(tmp_path):
    write_files(tmp_path / "mirror", FILES)
    return tmp_path / "mirror"


@pytest.fixture
def pack(host, mirror, monkeypatch):
    hashes = {name: sha256(data) for name, data in FILES.items()}
    pack = replace(fetch.QWEN_COPY, address=host(mirror).url, files=hashes)
    monkeypatch.setattr(fetch, "PUBLISHED_PACKS", {pack.name: pack})
    return pack


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_pack_lands_in_the_cache_and_is_not_downloaded_twice(pack, mirror, empty_cache, capsys):
    hosting.fetch("qwen-copy-v2")
    assert contents(empty_cache / "packs" / "qwen-copy-v2") == FILES
    (mirror / "queries.csv").unlink()
    hosting.fetch("qwen-copy-v2")
    assert "already" in capsys.readouterr().out


def test_a_damaged_copy_is_replaced(pack):
    hosting.fetch(pack.name)
    (pack.folder / "queries.csv").write_text("edited")
    hosting.fetch(pack.name)
    assert contents(pack.folder) == FILES


def test_a_changed_file_is_refused_and_nothing_is_kept(pack, mirror):
    (mirror / "queries.csv").write_text("query_id\nq2\n")
    with pytest.raises(InputError, match=r"queries\.csv has SHA-256"):
        hosting.fetch(pack.name)
    assert not pack.folder.exists()


def test_a_failed_download_names_the_file_and_the_way_round(pack, mirror):
    (mirror / "queries.csv").unlink()
    with pytest.raises(InputError, match=r"queries\.csv can't be downloaded.*--from"):
        hosting.fetch(pack.name)
    assert not pack.folder.exists()


def test_a_folder_can_stand_in_for_the_address(pack, tmp_path):
    write_files(tmp_path / "saved", FILES)
    hosting.fetch(pack.name, str(tmp_path / "saved"))
    assert contents(pack.folder) == FILES


def test_an_unknown_name_lists_the_known_ones(pack):
    with pytest.raises(InputError, match="Use: qwen-copy-v2"):
        hosting.fetch("qwen")


def test_the_pinned_hashes_are_those_of_the_published_pack(host, reference):
    published = reference / "qwen_copy_v2_b040"
    folder = fetch.fetch_pack(fetch.QWEN_COPY, host(published).url)
    assert contents(folder) == contents(published)
