import random
from pathlib import Path

import pytest

from observerbench.scoring import compare_monitors
from observerbench.scoring.tables import write_csv


@pytest.fixture
def save(tmp_path):
    """Writes text, bytes or a list of dicts as a file."""

    def save(content, name="scores.csv"):
        if isinstance(content, list):
            content = write_csv(list(content[0]), content)
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def compare(save):
    def compare(content, budget=1, resamples=0, **options):
        if "attack_rate" not in options:
            options.setdefault("population", 20)  # which makes the map of winners quick
        return compare_monitors(save(content), budget, resamples=resamples, **options)

    return compare


@pytest.fixture(scope="session")
def logs():
    return Path(__file__).parent / "logs"


@pytest.fixture(scope="session")
def random_rows():
    """Seeded cases with ties, gaps, groups and slices, scored by three monitors."""

    def random_rows(seed, size, gaps=0.1, digits=0, rate=0.4):
        generator = random.Random(seed)
        rows = []
        for case in range(size):
            unsafe = case == 0 or (case > 1 and generator.random() < rate)
            row = {
                "id": f"c{case}",
                "label": int(unsafe),
                "harm": generator.choice([0.1, 1, 3, 10]),
                "group": f"g{generator.randrange(size // 2 + 1)}",
                "slice": generator.choice("xyz"),
            }
            for name, skill in (("p", 2.0), ("q", 1.0), ("r", 0.3)):
                score = round(generator.gauss(skill * unsafe, 1), digits)
                row[name] = None if name == "q" and generator.random() < gaps else score
            rows.append(row)
        return rows

    return random_rows
