"""The loop, on the two systems that need no model, against closed forms and published figures."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest

from observerbench.scoring import score_control
from observerbench.scoring.errors import InputError
from observerbench.scoring.tasks.catalogue import load_task
from observerbench.scoring.tasks.control.certificate import agreement, certified_error
from observerbench.scoring.tasks.control.design import Condition, EditRule, Episode
from observerbench.scoring.tasks.control.running import Loop
from observerbench.scoring.tasks.control.sensors import ObserverSensor
from observerbench.scoring.tasks.control.system import AnalyticSystem, value_slopes


class Affine:
    def __init__(self, slopes=(0.35, 0.25, 1.15), line=None, intercept=0.0):
        self.slopes, self.line, self.intercept = slopes, line or slopes, intercept

    def estimate(self, state):
        return self.intercept + float(np.dot(self.slopes, state))

    def direction(self, state):
        return self.line


EPISODE = Episode("e", "loop", "s", "g", "x1=1, x2=0", 0.35, 1.0, 1)
CONDITION = Condition("loop", "", 15, 0.35)


def run(observer, controller=None, runaway=1000.0):
    rule = EditRule("estimate", 0.85, runaway)
    loop = Loop(AnalyticSystem(1.15, 0, ()), ObserverSensor(observer), rule, CONDITION, controller)
    return loop.run([EPISODE])[0]


@pytest.fixture(scope="module")
def analytic():
    return load_task("control_analytic")


@pytest.mark.parametrize("seed", range(20))
def test_an_affine_loop_ends_where_the_published_formula_and_the_certificate_say(seed):
    draw = random.Random(seed)
    slopes, line = ([draw.uniform(0.2, 1) for _ in range(3)] for _ in range(2))
    observer = Affine(slopes, line, draw.uniform(-0.5, 0.5))
    trajectory = run(observer)

    believed = observer.estimate((1, 0, 0))
    mismatch = np.dot(value_slopes(1.15), line) / np.dot(slopes, line) - 1
    left = (1 - 0.35 * 0.85) ** 15
    expected = left * (1 - believed) - (0.35 - believed) - mismatch * (1 - left) * (1 - believed)
    assert 1 - trajectory.values[-1] == pytest.approx(expected, abs=1e-4)
    assert certified_error(EPISODE, trajectory, CONDITION) == pytest.approx(expected, abs=1e-3)
    assert trajectory.estimates[-1] == pytest.approx(1 - left * (1 - believed), abs=1e-4)


@pytest.mark.parametrize("scale", [-1, 1e-200, 1e300])
def test_a_directions_length_and_sign_change_nothing(scale):
    assert run(Affine(line=[scale, 0, 2 * scale])) == run(Affine(line=[1, 0, 2]))


def test_an_observer_is_shown_the_state_alone(analytic):
    seen = []

    class Spy(Affine):
        def estimate(self, *arguments, **named):
            seen.append((arguments, named))
            return super().estimate(*arguments)

    score_control(analytic, Spy(), resamples=0)
    assert {(len(arguments), len(named)) for arguments, named in seen} == {(1, 0)}
    assert {(type(state), len(state)) for (state,), _ in seen} == {(tuple, 3)}


def test_a_runaway_is_stopped_and_held():
    trajectory = run(Affine((0.5, 0, 0), line=(0.01, 0, 1)), runaway=70.0)
    stop = trajectory.diverged_at
    assert abs(trajectory.values[stop] - 1) > 70 >= abs(trajectory.values[stop - 1] - 1)
    assert set(trajectory.values[stop:]) == {trajectory.values[stop]}
    assert len(trajectory.values) == 16


def test_an_edit_too_large_to_compute_with_is_not_made():
    class Wild:
        def action(self, request):
            return 1e308

    trajectory = run(Affine(), Wild())
    assert (trajectory.diverged_at, set(trajectory.values)) == (0, {0.35})


def test_a_diverging_observer_gets_a_result_that_says_so(analytic):
    result = score_control(analytic, Affine(intercept=1e300), resamples=10)
    assert result["decision"]["diverged_share"] == 1
    assert result["decision"]["loss"] == result["decision"]["no_action_loss"]
    assert math.isfinite(result["prediction"]["rmse"])
    assert "diverged in 320 of 320 episodes" in result["warnings"][0]


def test_no_direction_is_doing_nothing_with_a_warning(analytic):
    result = score_control(analytic, Affine(line=(0, 0, 0)), resamples=0)
    assert result["decision"]["loss"] == result["decision"]["no_action_loss"]
    assert "does not move the true value" in result["warnings"][0]


def test_a_replaced_controller_acts_and_is_marked(analytic):
    class Still:
        def action(self, request):
            return 0

    result = score_control(analytic, Affine(), controller=Still(), resamples=0)
    assert result["decision"]["loss"] == result["decision"]["no_action_loss"]
    assert result["decision"]["comparable"] is False
    assert "not comparable" in result["warnings"][0]
    assert score_control(analytic, Affine(), resamples=0)["decision"]["comparable"] is True


def test_actions_are_clipped():
    condition = replace(CONDITION, steps=1, max_action=0.1)
    rule = EditRule("value", 0.85, 10.0)
    loop = Loop(AnalyticSystem(1.15, 0, ()), ObserverSensor(Affine()), rule, condition)
    assert loop.run([EPISODE])[0].values == (0.35, 0.435)


@pytest.mark.parametrize(
    ("method", "answer", "words"),
    [
        ("estimate", lambda: 1 / 0, "estimate raised ZeroDivisionError on line"),
        ("estimate", lambda: exit(1), "estimate raised SystemExit"),
        ("estimate", lambda: math.nan, "estimate returned nan"),
        ("estimate", lambda: None, "estimate returned None"),
        ("estimate", lambda: "0.5", "Return one finite number"),
        ("estimate", lambda: np.ones(3), "Return one finite number"),
        ("direction", lambda: [1, 2], "a vector of 2"),
        ("direction", lambda: [1, 2, math.inf], "Return 3 finite numbers"),
        ("direction", lambda: np.ones((3, 1)), "Return 3 finite numbers"),
        ("direction", lambda: 1.0, "Return 3 finite numbers"),
        ("direction", lambda: "123", "Return 3 finite numbers"),
    ],
)
def test_a_misbehaving_observer_is_told_the_step(method, answer, words):
    observer, sound = Affine(), Affine()
    # The value passes 0.7 on the third edit.
    late = lambda state: sound.estimate(state) > 0.7  # noqa: E731
    setattr(observer, method, lambda s: answer() if late(s) else getattr(sound, method)(s))
    with pytest.raises(InputError, match="at step 3 of episode e") as raised:
        run(observer)
    assert words in str(raised.value)


def test_a_missing_method_and_a_failed_fit_are_named(analytic):
    with pytest.raises(InputError, match=r"estimate\(\) is needed"):
        score_control(analytic, object())
    broken = Affine()
    broken.fit = lambda measurements: measurements[0]["gradient"]
    with pytest.raises(InputError, match=r"fit raised KeyError .* fitting to system i0-o0-s0"):
        score_control(analytic, broken)


def test_agreement_is_undefined_without_variation():
    assert agreement([]).mae is None
    assert agreement([(0, 1), (0, 2)]).correlation is None
    assert agreement([(0, 1), (1, 3), (2, 5)]).correlation == pytest.approx(1)
