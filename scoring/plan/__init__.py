"""Plans: which monitors to call and when to review, within a promised limit.

Running a plan (`rules`, `deployed`, `plan_file`) needs only the standard library. Making one needs
numpy.
"""
