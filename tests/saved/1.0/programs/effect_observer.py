"""Predict what switching off a set of heads will do."""

from observerbench.scoring import fit_ridge

model = None


def features(row):
    # One number a head: 1 if it is switched off.
    bits = [int(bit) for bit in row["mask_bits"]]
    # Heads interact. Try adding products of bits.
    return bits


def fit(measurements):
    global model
    rows = [features(row) for row in measurements]
    effects = [row["observed_mean_effect"] for row in measurements]
    model = fit_ridge(rows, effects, penalty=0.1)


def predict(queries):
    return [model(features(row)) for row in queries]
