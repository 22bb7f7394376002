# Paired-scope authorization on Qwen2.5-7B-Instruct.
# Its weights take 15 GB in bfloat16: allow 20 GB on the device, and 8 GB of RAM for the probes.
runner: paired_scope
version: v1
model: Qwen/Qwen2.5-7B-Instruct
revision: a09a35458c702b33eeacc393d103063234e8bc28
dtype: bfloat16
seed: 0
layers: [4, 8, 12, 16, 20, 24, 28]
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
