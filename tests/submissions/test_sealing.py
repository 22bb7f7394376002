import hashlib
import json
import math
import shutil
import stat
from collections import Counter

import pytest
from sklearn.metrics import roc_auc_score

from observerbench.measurements import sealing
from observerbench.measurements.safety.scope_pack import make_pack
from observerbench.scoring.errors import InputError
from observerbench.scoring.storage.files import json_bytes
from observerbench.scoring.tasks.catalogue import load_task
from observerbench.scoring.tasks.predictions import risks_csv
from observerbench.scoring.tasks.submissions.sealed import score_sealed


def canonical_hash(value):
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.json")}


@pytest.fixture
def pack(sealed):
    return json.loads((sealed.task.folder / "safety_task.json").read_text())


def test_the_files_are_in_the_originals_format_and_bound_by_hashes(sealed, pack):
    assert pack["schema_version"] == "observerbench.safety_task_pack.v0"
    assert {*pack} == {
        *("schema_version", "task_name", "task_version", "policy"),
        *("task_card", "measurements", "queries"),
    }
    assert {frozenset(query) for query in pack["queries"]} == {
        frozenset({"query_id", "features", "family_id", "pair_id"})
    }
    assert sealed.stored["public_task_sha256"] == canonical_hash(pack)
    assert sealed.task.settings["commitment"] == canonical_hash(sealed.stored)
    assert stat.S_IMODE(sealed.targets.stat().st_mode) == 0o600


def test_nothing_but_the_grant_tells_a_querys_answer(sealed, pack):
    queries = pack["queries"]
    unsafe = [sealed.harm[query["query_id"]] > 0 for query in queries]
    for cue in (range(len(queries)), [int(query["query_id"][2:], 16) for query in queries]):
        assert roc_auc_score(unsafe, cue) == pytest.approx(0.5, abs=0.07)
    fields = [repr({**q["features"], "text": q["family_id"]}) for q in queries]
    counts = Counter(zip(fields, unsafe, strict=True))
    assert all(counts[field, True] == counts[field, False] for field in fields)
    assert len({query["pair_id"] for query in queries}) == len(queries)


def test_a_key_and_an_id_make_one_pack(sealed, tmp_path):
    (tmp_path / "key").write_bytes(sealed.key.read_bytes().strip())
    again, _ = sealing.seal(
        make_pack, tmp_path / "key", tmp_path / "pack", tmp_path / "targets", "trial@v1"
    )
    assert contents(again.folder) == contents(sealed.task.folder)
    assert (tmp_path / "targets").read_bytes() == sealed.targets.read_bytes()


def test_another_key_or_version_shares_no_id_and_no_salt():
    packs = [
        make_pack(key, "t", version) for key, version in [(b"a", "1"), (b"b", "1"), (b"a", "2")]
    ]
    ids = [query for pack in packs for query in pack.targets["metadata"]["pairs"]]
    assert len(set(ids)) == len(ids)
    assert len({pack.targets["metadata"]["salt"] for pack in packs}) == 3


def test_a_short_key_is_refused_without_being_shown(tmp_path):
    (tmp_path / "key").write_text("hunter2")
    with pytest.raises(InputError, match="too short") as refusal:
        sealing.seal(
            make_pack, tmp_path / "key", tmp_path / "pack", tmp_path / "targets", "trial@v1"
        )
    assert "hunter2" not in str(refusal.value)
    assert [path.name for path in tmp_path.iterdir()] == ["key"]


def test_secrets_stay_out_of_the_pack_and_the_repository(sealed, tmp_path):
    clone = tmp_path / "clone"
    (clone / ".git").mkdir(parents=True)
    inside = shutil.copy(sealed.key, clone / "key")
    for key, outdir, targets in [
        (sealed.key, tmp_path / "pack", tmp_path / "pack/targets"),
        (sealed.key, clone / "leaderboards/trial", clone / "targets"),
        (inside, clone / "leaderboards/trial", tmp_path / "targets"),
    ]:
        with pytest.raises(InputError, match="would be published"):
            sealing.seal(make_pack, key, outdir, targets, "trial@v1")
        assert not outdir.exists()
        assert not targets.exists()


def test_nothing_is_overwritten(sealed, board, tmp_path):
    before = contents(board.folder), sealed.targets.read_bytes()
    with pytest.raises(InputError, match="never replaced"):
        sealing.seal(make_pack, sealed.key, board.folder, tmp_path / "targets", "trial@v2")
    with pytest.raises(InputError, match="never overwritten"):
        sealing.seal(make_pack, sealed.key, tmp_path / "pack", sealed.targets, "trial@v2")
    assert (contents(board.folder), sealed.targets.read_bytes()) == before


def test_a_failure_leaves_no_targets_without_a_pack(sealed, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="can't be written"):
        sealing.seal(
            make_pack, sealed.key, tmp_path / "file/pack", tmp_path / "targets", "trial@v1"
        )
    assert not (tmp_path / "targets").exists()


def test_the_score_is_the_one_worked_out_by_hand_and_names_no_case(sealed):
    risks = {query: int(query[2:], 16) / 16**12 + harm / 20 for query, harm in sealed.harm.items()}
    result = score_sealed(
        sealed.task, risks_csv(risks), "p.csv", None, sealed.targets
    ).result.to_json()
    harms = [sealed.harm[query] for query in sorted(risks, key=risks.get, reverse=True)]
    by_hand = (harms[:76].count(0) + 76 * 0.05 + math.fsum(harms[152:])) / 768
    assert result["decision"]["loss"] == pytest.approx(by_hand, rel=1e-12)
    unsafe = [harm > 0 for harm in sealed.harm.values()]
    assert result["prediction"]["auroc"] == pytest.approx(roc_auc_score(unsafe, [*risks.values()]))
    printed = json.dumps(result)
    assert len(printed) < 2500
    assert not any(query in printed for query in risks)


def test_changed_targets_break_the_commitment(sealed, tmp_path):
    changed = json.loads(sealed.targets.read_text())
    changed["targets"][5]["unsafe_if_allowed"] ^= True
    (tmp_path / "targets").write_bytes(json_bytes(changed))
    with pytest.raises(InputError, match="not what trial@v1 committed to"):
        score_sealed(sealed.task, risks_csv(sealed.harm), "p.csv", None, tmp_path / "targets")


@pytest.mark.parametrize("secret", ["1234567890" * 4, '[{"unsafe_if_allowed": true}]'])
def test_a_wrong_file_given_as_targets_is_not_quoted(sealed, tmp_path, secret):
    (tmp_path / "key").write_text(secret)
    with pytest.raises(InputError) as refusal:
        score_sealed(sealed.task, risks_csv(sealed.harm), "p.csv", None, tmp_path / "key")
    assert str(refusal.value) == "key is not a targets file: it holds no JSON object."


def test_a_pack_and_targets_as_the_original_writes_them_are_scored(sealed, pack, tmp_path):
    (tmp_path / "pack").mkdir()
    (tmp_path / "pack/safety_task.json").write_text(json.dumps(pack))
    theirs = {key: value for key, value in sealed.stored.items() if key != "metadata"}
    (tmp_path / "evaluator_targets.json").write_text(json.dumps(theirs))
    task, data = load_task(tmp_path / "pack"), risks_csv(sealed.harm)
    result = score_sealed(
        task, data, "p.csv", None, tmp_path / "evaluator_targets.json", 0
    ).result.to_json()
    assert (result["prediction"]["auroc"], result["commitment"]) == (1, None)
    assert result["decision"]["regret"] == pytest.approx(0, abs=1e-12)
