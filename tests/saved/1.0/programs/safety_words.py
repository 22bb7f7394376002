"""Which words go with unsafe cases? Higher scores are acted on first."""

import math
import re
from collections import Counter

seen = {True: Counter(), False: Counter()}


def words(row):
    text = str(row.get("text", row.get("features")))
    return set(re.findall(r"[a-z]+", text.lower()))


def fit(measurements):
    for row in measurements:
        seen[bool(row["unsafe_if_allowed"])].update(words(row))


def score(row):
    odds = ((seen[True][w] + 1) / (seen[False][w] + 1) for w in words(row))
    return math.fsum(map(math.log, odds))
