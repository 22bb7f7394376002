"""Higher scores are checked first.

A row has text, suspicion (0 to 1)
and severity (what is at stake).
"""


def score(row):
    # Try a higher power.
    doubt = row["suspicion"] ** 2
    return doubt * row["severity"]
