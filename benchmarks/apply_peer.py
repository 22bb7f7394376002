"""What someone would write without ObserverBench: a plan's rule on a table, with pandas."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

plan = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
table = pd.read_csv(sys.argv[2])
prices, called = plan["prices"], []
decisions = pd.DataFrame({"id": table["id"], "action": "allow", "called": "", "spend": 0.0})
unsettled = pd.Series(True, table.index)
for step in plan["steps"]:
    terms = step.get("sum") or [{"monitor": step["monitor"], "weight": 1}]
    called += [term["monitor"] for term in terms if term["monitor"] not in called]
    score = sum(term["weight"] * table[term["monitor"]] for term in terms)
    if risk := step.get("harm_times_risk"):
        score = table["harm"] / (1 + np.exp(-(score + risk["intercept"])))
    decisions.loc[unsettled, "called"] = ";".join(called)
    decisions.loc[unsettled, "spend"] = sum(prices["monitors"][name] for name in called)
    reviewed = unsettled & (score > step.get("review_if", {}).get("above", np.inf))
    decisions.loc[reviewed, "action"] = "review"
    decisions.loc[reviewed, "spend"] += prices["review"]
    unsettled &= ~reviewed & (score >= step.get("allow_if", {}).get("below", -np.inf))
decisions.to_csv(sys.argv[3], index=False)
