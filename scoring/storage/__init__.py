"""One codec between results and stored JSON, and writes that lose nothing."""
