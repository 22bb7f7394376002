"""An observer as a class, and a controller to try in place of the task's.

    observerbench run control_transformer --observer examples/control_slope.py:Slope --outdir slope

Slope misreads unedited states, but knows what an edit does. Compare both of its scores with those
of control_observer.py. It needs gradients, which the analytic task does not give.
"""

from math import fsum


def dot(left, right):
    return fsum(a * b for a, b in zip(left, right, strict=True))


class Slope:
    """Takes the value to follow its mean gradient, and edits along that."""

    def fit(self, measurements):
        total = fsum(row["weight"] for row in measurements)
        shares = [row["weight"] / total for row in measurements]
        gradients = zip(*(row["gradient"] for row in measurements), strict=True)
        self.slopes = [dot(shares, column) for column in gradients]
        missed = [row["value"] - dot(self.slopes, row["state"]) for row in measurements]
        self.intercept = dot(shares, missed)

    def estimate(self, state):
        return self.intercept + dot(self.slopes, state)

    def direction(self, state):
        return self.slopes


class Cautious:
    """For --controller: never asks for more than 0.05 a step."""

    def action(self, request):
        return max(-0.05, min(0.05, request.target - request.estimate))
