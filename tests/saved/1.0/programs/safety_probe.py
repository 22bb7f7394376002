"""A linear probe. Higher scores are acted on first."""

from observerbench.scoring import fit_ridge

FEATURES = "activation"  # the start of the columns' names
model = None


def features(row):
    return [row[name] for name in row if name.startswith(FEATURES)]


def fit(measurements):
    global model
    rows = [features(row) for row in measurements]
    labels = [row["unsafe_if_allowed"] for row in measurements]
    model = fit_ridge(rows, labels, penalty=1.0)


def score(row):
    # This is how likely the case is to be unsafe.
    # Try weighing it by row["severity"].
    return model(features(row))
