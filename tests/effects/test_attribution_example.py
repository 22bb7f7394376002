import runpy
import sys

from observerbench.scoring import load_task
from observerbench.scoring.tasks.board import board_of


def test_the_example_prints_the_boards_figures_without_torch(root, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    runpy.run_path(str(root / "examples" / "attribution_patching.py"))["main"]()
    printed = [line.split()[:3] for line in capsys.readouterr().out.splitlines()]
    for name in ("attribution-raw", "direct-logit"):
        row = board_of(load_task("ioi_gpt2"))[name]
        assert [name, f"{row.prediction.value:.3f}", f"{row.decision.loss:.3f}"] in printed
