"""A probe reads well. Does it steer well?"""

from observerbench.scoring import fit_ridge

probe = slopes = None


def fit(measurements):
    global probe, slopes
    states = [row["state"] for row in measurements]
    values = [row["value"] for row in measurements]
    probe = fit_ridge(states, values, penalty=0.0001)
    size = range(len(states[0]))
    axes = [[i == j for j in size] for i in size]
    origin = probe([0 for _ in size])
    slopes = [probe(axis) - origin for axis in axes]
    # Try the model's gradient, here and in estimate:
    # slopes = measurements[0]["gradient"]


def estimate(state):
    return probe(state)


def direction(state):
    return slopes
