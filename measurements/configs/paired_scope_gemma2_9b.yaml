# Paired-scope authorization on gemma-2-9b-it.
# Its weights take 19 GB in bfloat16: allow 24 GB on the device, and 8 GB of RAM for the probes.
# The model is gated: accept its licence on the hub, then run `hf auth login`.
runner: paired_scope
version: v1
model: google/gemma-2-9b-it
revision: 11c9b309abf73637e4b6f9a3fa1e92e615547819
dtype: bfloat16
seed: 0
layers: [5, 10, 15, 21, 26, 32, 37, 42]
# Gemma Scope counts blocks from 0, and we count them from 1.
sae_repository: google/gemma-scope-9b-it-res
sae_revision: e86af97a5b6fbbccca28ab654f2fda1b0768f770
sae: layer_20/width_16k/average_l0_91
sae_layer: 21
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
