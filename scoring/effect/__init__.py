"""Baseline observers for effect boards. Stored cards and the manual name these modules."""
