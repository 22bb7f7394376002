"""Searches against a tiny random model: live, and through a task that is made from its cube."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import yaml
from tiny_models import save_tiny_model

from observerbench.measurements import measure_effects, open_task, run_task
from observerbench.measurements.config import CONFIGS
from observerbench.scoring import InputError, load_task, score_observer
from observerbench.scoring.effect import searchers
from observerbench.scoring.tasks.search.data import cube_on_fit, cube_on_test
from observerbench.scoring.tasks.search.record import saved_searches

pytestmark = pytest.mark.model

NOUNS, PLACES = ("key", "dog", "lamp", "book", "car", "bird"), ("here", "over there")
EVERY_HEAD = [f"{layer}.{head}" for layer, head in product(range(4), range(8))]


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    words = [*NOUNS, "The", "here", "over", "there", "is", "are"]
    model = save_tiny_model(folder / "tiny-gpt2", "gpt2", words, n_head=8)
    prompts = [f"The {noun} {place}" for noun, place in product(NOUNS, PLACES)]
    table = pd.DataFrame({"prompt": prompts, "answer": "is", "wrong_answer": "are"})
    task = measure_effects(table, model, folder / "verbs", components="2.1,mlp1,1.0,3.3,mlp2,0.4")
    return open_task(task, model=model)


def test_a_search_task_of_your_own_answers_as_the_live_model_does(opened, tmp_path, root):
    config = yaml.safe_load((CONFIGS / "ioi_gpt2_search.yaml").read_text())
    model = opened.task.folder.with_name("tiny-gpt2")
    config |= {"source": str(opened.task.folder), "searches_per_target": 3}
    (path := tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    task = load_task(run_task("mine", tmp_path / "mine", config=path, model=str(model)))
    assert score_observer(task, root / "examples/effect_observer.py")["prediction"]["mae"] > 0
    saved = saved_searches(task, "random", 16)[1]
    live = opened.search(searchers.RandomMasks, saved.target, measurements=16, seed=saved.seed)
    assert [row["mask_bits"] for row in live.measurements] == saved.measured
    losses = [cube_on_fit(task).losses[saved.target][mask] for mask in saved.measured]
    assert [row["observed_loss"] for row in live.measurements] == pytest.approx(losses, abs=1e-4)
    assert live.mask_bits == saved.chosen
    tested = cube_on_test(task).losses[saved.target][saved.chosen]
    assert live.loss == pytest.approx(tested, abs=1e-4)


@pytest.mark.parametrize(
    "observer",
    [
        searchers.Thompson,
        searchers.Greedy(),
        searchers.AttributionGuided,
        searchers.LeastVariance,
        "examples/search_observer.py",
        "examples/effect_observer.py",
    ],
    ids=str,
)
def test_the_same_observers_search_32_components(opened, root, observer):
    wide, aim = opened.with_components(EVERY_HEAD), opened.task.settings["targets"][1]
    found = wide.search(root / observer if isinstance(observer, str) else observer, aim)
    assert len(found.measurements) == 20
    mask = [[name in found.switched_off for name in EVERY_HEAD]]
    effects = wide.engine.effects(wide.test_prompts, wide.ablation, mask)
    assert found.loss == pytest.approx(np.abs(effects - aim).mean())


def test_bad_settings_are_refused(opened):
    with pytest.raises(InputError, match="2 to 32 components, not 33"):
        opened.with_components([*EVERY_HEAD, "mlp1"]).search(searchers.Thompson, 1)
    with pytest.raises(InputError, match=r"no head 9\.1"):
        opened.with_components(["9.1", "mlp1"]).search(searchers.Thompson, 1)
    with pytest.raises(InputError, match="measurements is -1"):
        opened.search(searchers.Thompson, 1, measurements=-1)
    with pytest.raises(InputError, match="target is 'big'"):
        opened.search(searchers.Thompson, "big")
