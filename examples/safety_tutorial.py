"""Higher scores are checked first.

A row has `text`, `suspicion` (0 to 1) and
`severity` (the harm, if it is unsafe).
"""


def score(row):
    # Try another power, or a cut-off.
    return row["suspicion"] ** 2 * row["severity"]
