import subprocess
import sys

from observerbench.scoring import load_task
from observerbench.scoring.board import load_results, rows_at


def test_the_example_prints_the_boards_figures_without_torch(root):
    script = root / "examples" / "attribution_patching.py"
    run = subprocess.run(
        [sys.executable, "-X", "importtime", script], capture_output=True, text=True
    )
    assert run.returncode == 0 and "torch" not in run.stderr
    rows = {row["observer"]: row for row in rows_at(load_results(load_task("ioi_gpt2")), 160)}
    raw = rows["attribution-raw"]
    expected = [
        "attribution-raw",
        f"{raw['prediction']['mae']:.3f}",
        f"{raw['decision']['loss']:.3f}",
    ]
    assert expected in [line.split()[:3] for line in run.stdout.splitlines()]
