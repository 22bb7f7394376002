"""Effect tasks on which observers choose their measurements, and the rule picks from all masks."""
