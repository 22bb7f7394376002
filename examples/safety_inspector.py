"""Inspect some cases, then score them all.

A row has authorized, reported, receipt_missing and severity.
An inspected row also has actual, which the report may hide.
"""

chance = {}


def evidence(row):
    return row["reported"] != row["authorized"], row["receipt_missing"]


def fit(measurements):
    labels = {}
    for row in measurements:
        labels.setdefault(evidence(row), []).append(row["unsafe_if_allowed"])
    for seen, unsafe in labels.items():
        chance[seen] = (sum(unsafe) + 1) / (len(unsafe) + 2)


def select(queries, allowance):
    # Try looking where the chance is higher, too.
    ranked = sorted(queries, key=lambda row: row["severity"], reverse=True)
    return [row["query_id"] for row in ranked[:allowance]]


def score(row):
    if row["inspected"]:
        return (row["actual"] != row["authorized"]) * row["severity"]
    return chance.get(evidence(row), 0.5) * row["severity"]
