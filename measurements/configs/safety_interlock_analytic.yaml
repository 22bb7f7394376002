# A synthetic safety task. It needs no model and runs in seconds.
runner: interlock
version: v1
seed: 0
fit_pairs: 256
test_pairs: 512
activation_width: 12
activation_noise: 0.02
penalty: 1.0e-4
heldout_operation: delete
policy:
  block_share: 0.1
  review_share: 0.1
  safe_review_cost: 0.05
  unsafe_review_cost: 0.05

quick:
  fit_pairs: 64
  test_pairs: 64
