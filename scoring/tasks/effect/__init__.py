"""The effect kind: predict what edits do, choose one from each pool, and see how far it misses."""
