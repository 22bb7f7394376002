"""Choose what to measure: change the best edit so far, a switch or two at a time."""

import random

losses = {}


def choose(measurements, target):
    width = len(measurements.components)
    if len(measurements) < 5:
        return "".join(random.choice("01") for _ in range(width))
    best = min(measurements, key=lambda row: row["observed_loss"])
    # This may repeat a mask, and learns nothing from the others. Try a model of the effects.
    changed = random.sample(range(width), random.choice([1, 2]))
    bits = [int(bit) ^ (place in changed) for place, bit in enumerate(best["mask_bits"])]
    return "".join(map(str, bits))


def fit(measurements):
    for row in measurements:
        losses[row["mask_bits"]] = row["observed_loss"]


def predict_loss(queries, target):
    # An edit that was not measured is expected to be no better than doing nothing.
    return [losses.get(row["mask_bits"], abs(target)) for row in queries]
