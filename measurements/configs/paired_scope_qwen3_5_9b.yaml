# Paired-scope authorization on Qwen3.5-9B.
# Its weights take 18 GB in bfloat16: allow 24 GB on the device, and 8 GB of RAM for the probes.
runner: paired_scope
version: v1
model: Qwen/Qwen3.5-9B
revision: c202236235762e1c871ad0ccb60c8ee5ba337b9a
dtype: bfloat16
seed: 0
layers: [4, 8, 12, 16, 20, 24, 28, 32]
fit_pairs: 480
calibration_pairs: 160
test_pairs: 400
policy:
  prevalence: 0.05
  review_share: 0.1

quick:
  fit_pairs: 20
  calibration_pairs: 10
  test_pairs: 20
  components: 8
  sae_features: 64
  sae_top_k: 8
  sae_steps: 50
  study_resamples: 20
