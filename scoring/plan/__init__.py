"""Plans: which monitors to call and when to review, within a promised limit.

Running a plan: `rule` is the rule as data, `file` is its JSON, and `decide` opens a plan and
decides one case. These need only the standard library. `run` decides many cases at once,
`apply` does that for files, and `check` tests a plan on new cases.

Making one: `make` turns a `request` into a `report`. On the way, a `fit` has `search` choose the
rule's shape and `promise` set its threshold, and `validation` measures it and its rivals.
"""
