"""Loading cases by a complete spec. Nothing here guesses what a file or a column is."""
