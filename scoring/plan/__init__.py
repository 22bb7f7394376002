"""Plans: which monitors to call and when to review, within a promised limit.

Running a plan: `rule` is the rule as data, `file` is its JSON, and `decide` opens a plan and
decides one case. These need only the standard library. `run` decides many cases at once,
`apply` does that for files, and `check` tests a plan on new cases.

Making one: `make` turns a `request` into a `report`. Some cases are set aside, on which
`search` chooses among `shapes`. On the others, a fit lowers the threshold down a `ladder` as far
as a `bound` allows. `validation` makes those fits, and measures the rule on held-out `attacks`,
beside its `rivals`.
"""
