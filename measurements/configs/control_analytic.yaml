# One edit to a known linear system. The settings are those of the original's analytic study.
runner: control_analytic
version: v1
seeds: 10
interactions: [0, 0.5, 1.15] # each at overlap 0
overlaps: [0.25, 0.5, 0.75, 0.9, 1] # each at the last interaction
feature_rate: 0.35
noise: 0.03
fit_rows: 4000
test_rows: 4000
gain: 0.8
max_action: 2
edit_gain: 0.85
tolerance: 0.1

quick:
  seeds: 3
  interactions: [0, 1.15]
  overlaps: [1]
  fit_rows: 500
  test_rows: 500
