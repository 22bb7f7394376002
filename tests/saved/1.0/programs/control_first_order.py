"""Fit the value on part of the state (x1, x2, x1*x2)."""

from observerbench.scoring import fit_ridge

USED = 2  # Try 3, which takes in the product.
model = None


def fit(measurements):
    global model
    rows = []
    for row in measurements:  # each stands for many cases
        rows += [row] * row["weight"]
    states = [row["state"][:USED] for row in rows]
    model = fit_ridge(states, [r["value"] for r in rows])


def estimate(state):
    return model(state[:USED])


def direction(state):
    axes = [(1, 0, 0), (0, 1, 0), (0, 0, 1)]
    origin = estimate((0, 0, 0))
    return [estimate(axis) - origin for axis in axes]
