"""Effect tasks: switch off a model's heads and MLPs, and record what that does to its answers."""
