# Paired-scope authorization on SmolLM2-360M-Instruct.
runner: paired_scope
version: v1
model: HuggingFaceTB/SmolLM2-360M-Instruct
revision: a10cc1512eabd3dde888204e902eca88bddb4951
dtype: float32
seed: 0
reuse_from: paired_scope_smollm2_135m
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
  reuse_from: ""
