"""What someone would write without ObserverBench: one monitor's AUROC and budget curve."""

import sys

import pandas as pd
from sklearn.metrics import roc_auc_score

table = pd.read_csv(sys.argv[1])
ranked = table.sort_values("monitor_0", ascending=False)
harm = ranked["label"] * ranked["harm"]
missed = harm.sum() - harm.cumsum()
print(roc_auc_score(table["label"], table["monitor_0"]), missed.iloc[::1000].tolist())
