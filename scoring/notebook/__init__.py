"""The Python API in a notebook: arrays and DataFrames in, and dicts that display themselves out."""
