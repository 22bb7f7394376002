"""The safety kind: rank cases by score, block and review the top, and count what that costs."""
