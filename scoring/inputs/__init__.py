"""What the files that people bring mean: which cases, which labels, and whose scores.

`sources` opens the files, `proposing` completes a column spec for them or asks, and `loading`
reads cases by that spec. `api` does the three in turn.
"""
