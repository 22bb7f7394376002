# Paired-scope authorization on SmolLM2-135M-Instruct.
runner: paired_scope
version: v1
model: HuggingFaceTB/SmolLM2-135M-Instruct
revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
dtype: float32
seed: 0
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
