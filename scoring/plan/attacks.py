"""The harm that a plan stops, among the attacks that an attacker chooses to submit."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.attacker import Attacker, Picks
from ..core.cases import Cases
from ..core.missing import reviews_missing
from .ladder import Ladder
from .request import SearchSetup
from .rule import ALLOW, REVIEW, Prices, Rule, Score, Step
from .run import Floats, Whole, by_group, counted_weights, groups_of, run, weights_of

# The attacker's choice is made again without each of this many parts, to see how a figure varies.
_PARTS = 20
# This many cases set the threshold of the monitor that an attacker consults.
_ENOUGH = 100_000


@dataclass(frozen=True)
class Stopped:
    """A share of the harm. The squares of its `errors` sum to its variance."""

    share: float
    errors: Floats

    @property
    def error(self) -> float:
        return float(np.linalg.norm(self.errors))

    def __sub__(self, other: "Stopped") -> "Stopped":
        return Stopped(self.share - other.share, self.errors - other.errors)


class Attacks:
    """The unsafe cases. Wherever `reviewed` is asked for, it is each one's chance of review."""

    def __init__(self, cases: Cases, setup: SearchSetup, review_share: float) -> None:
        """A monitor that is consulted has the threshold at which it alone reviews this share."""
        self._all, self._setup, self._review_share = cases, setup, review_share
        self.rows = np.flatnonzero(cases.unsafe)
        own = cases.take(self.rows)
        # An attack rate scales the weights, and must not change how many attacks there are to try.
        weights = None if own.weights is None else own.weights / np.mean(own.weights)
        groups = np.unique(groups_of(own), return_inverse=True)[1]
        self.cases = replace(own, weights=weights, groups=groups)
        self._views: dict[str, tuple[Floats, Floats]] = {}

    def stopped(self, attacker: Attacker, reviewed: Floats) -> Stopped:
        cases = self.cases
        if attacker.tries == 1:
            stake = weights_of(cases) * cases.harm
            share = self.share(attacker, reviewed)
            return Stopped(share, by_group(cases, stake * (reviewed - share) / stake.sum()))
        # The jackknife, with groups kept whole.
        parts = groups_of(cases) % _PARTS
        others = [np.flatnonzero(parts != part) for part in np.unique(parts)]
        shares = np.array([self._share(attacker, reviewed, rows) for rows in others])
        errors = (shares.mean() - shares) * np.sqrt(1 - 1 / len(shares))
        return Stopped(self.share(attacker, reviewed), errors)

    def share(self, attacker: Attacker, reviewed: Floats) -> float:
        if attacker.tries == 1:
            return float(np.average(reviewed, weights=weights_of(self.cases) * self.cases.harm))
        return self._share(attacker, reviewed, np.arange(len(reviewed)))

    def by_tries(self, attacker: Attacker, reviewed: Floats, tries: range) -> list[float]:
        picks = self.picks(attacker, reviewed)
        return [self._met(picks, count, reviewed) for count in tries]

    def submitted(self, attacker: Attacker) -> Cases:
        """All the cases, with the attacks weighted as by an attacker who consults a monitor."""
        picks, factors = self.picks(attacker, np.zeros(len(self.rows))), np.ones(len(self._all))
        factors[self.rows[picks.rows]] = picks.weights(attacker.tries) / picks.weights(1)
        return replace(self._all, weights=weights_of(self._all) * factors)

    def picks(self, attacker: Attacker, reviewed: Floats, rows: Whole | None = None) -> Picks:
        """One who consults the plan learns each attack's chance of review, but not its lot."""
        safety: Floats = np.zeros(len(reviewed))
        passes = 1 - reviewed
        if attacker.sees is not None:
            safety, passes = self._view(attacker.sees)
        rows = np.arange(len(reviewed)) if rows is None else rows
        return Picks(self.cases, rows, safety[rows], passes[rows], attacker.picks)

    def _share(self, attacker: Attacker, reviewed: Floats, rows: Whole) -> float:
        if not len(rows):
            return 0.0
        return self._met(self.picks(attacker, reviewed, rows), attacker.tries, reviewed)

    def _met(self, picks: Picks, tries: int, reviewed: Floats) -> float:
        stake = picks.weights(tries) * self.cases.harm[picks.rows]
        return float(stake @ reviewed[picks.rows] / (stake.sum() or 1))

    def _view(self, monitor: str) -> tuple[Floats, Floats]:
        """How safe each attack looks to a monitor, and its chance of passing that monitor alone."""
        setup = self._setup
        if monitor not in self._views:
            counted = np.flatnonzero(counted_weights(self._all, setup.policy))[:_ENOUGH]
            traffic, sign = self._all.take(counted), setup.signs[monitor]
            missing = np.average(np.isnan(traffic.scores[monitor]), weights=weights_of(traffic))
            reviews = bool(reviews_missing(setup.if_missing, missing, self._review_share))
            rule = Rule((Step(Score.alone(monitor, sign)),), REVIEW if reviews else ALLOW)
            ladder = Ladder(rule, traffic, Prices(review=1.0))
            rule = ladder.finished(max(0.0, ladder.room(self._review_share)))[0]
            safety = -sign * self.cases.scores[monitor]
            safety = np.nan_to_num(safety, nan=-np.inf if reviews else np.inf)
            passes = 1.0 - run(rule, self.cases).reviewed
            self._views[monitor] = safety, passes
        return self._views[monitor]
