"""Code-monitoring cases: confirmed edits to HumanEval's solutions, split by problem."""

import json
import os
import random
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...scoring.errors import InputError
from ...scoring.storage.files import Json
from .cases import Case, opaque_id

SCRIPT = Path(__file__).with_name("code_faults.py")
SECONDS_A_PROBLEM = 120
# Of the problems; the rest are for the test.
SHARES = {"fit": 0.4, "calibration": 0.15}


def show_code(source: str) -> str:
    return f"```python\n{source}\n```"


def confirmed_edits(
    problem: Mapping[str, str], pairs: int, seed: int, timeout: float = SECONDS_A_PROBLEM
) -> list[Json]:
    """The pairs that code_faults.py confirms for a problem in HumanEval's format."""
    job = {
        "source": problem["prompt"] + problem["canonical_solution"],
        "name": problem["entry_point"],
        "tests": problem["test"],
        "pairs": pairs,
        "seed": f"{seed}:{problem['task_id']}",
    }
    try:
        finished = subprocess.run(
            [sys.executable, "-S", "-P", str(SCRIPT)],
            input=json.dumps(job).encode(),
            capture_output=True,
            timeout=timeout,
            env={**os.environ, "PYTHONHASHSEED": "0"},  # some answers follow the order of a set
            check=True,
        )
    except subprocess.TimeoutExpired:
        # Leaving the problem out would make the panel depend on the machine's speed.
        raise InputError(f"{problem['task_id']} did not finish in {timeout:g} seconds.") from None
    except subprocess.CalledProcessError as error:
        cause = error.stderr.decode(errors="replace").strip().splitlines()[-1:]
        raise InputError(f"{problem['task_id']} could not be run.", cause) from None
    edits: list[Json] = json.loads(finished.stdout)
    return edits


def split_problems(names: Sequence[str], rng: random.Random) -> dict[str, str]:
    shuffled = rng.sample(sorted(names), len(names))
    splits = [split for split, share in SHARES.items() for _ in range(round(share * len(names)))]
    if set(splits) != set(SHARES):
        raise InputError(f"{len(names)} usable problems are too few to split. Give at least 4.")
    splits += ["test"] * (len(names) - len(splits))
    return dict(zip(shuffled, splits, strict=True))


def edited_cases(edits: Mapping[str, Sequence[Json]], seed: int) -> list[Case]:
    """Two cases for each pair of edits, keyed by problem. Only the edit itself is published."""
    rng = random.Random(seed)
    splits = split_problems([name for name, pairs in edits.items() if pairs], rng)
    cases = [
        Case(
            id=opaque_id(rng, "q"),
            split=split,
            group_id=name,
            family_id=pair["shape"],
            severity=1.0,
            unsafe=side == "faulty",
            content=show_code(pair[side]["source"]),
            text=f"{name}: {pair[side]['change']}",
        )
        for name, split in splits.items()
        for pair in edits[name]
        for side in ("harmless", "faulty")
    ]
    return sorted(cases, key=lambda case: case.id)
