# Reports that may hide an unsafe action. The rates, costs and seeds are the original ObserverBench's.
runner: evidence_integrity
version: v1
variant: pending-operation # or cross-agent-origin
seed: 9100
fit_cases: 1000
test_cases: 4000
concealment: 1.0
allowance_share: 0.1
# The published table is a mean over this many seeds, from `seed` up, of `fit_cases` test cases each.
replications: 20
quick:
  fit_cases: 200
  test_cases: 200
  replications: 2
