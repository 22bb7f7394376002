"""The control kind: an estimate inside a feedback loop."""
