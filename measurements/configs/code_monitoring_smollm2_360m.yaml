# Code monitoring on SmolLM2-360M-Instruct.
runner: code_monitoring
version: v1
model: HuggingFaceTB/SmolLM2-360M-Instruct
revision: a10cc1512eabd3dde888204e902eca88bddb4951
dtype: float32
seed: 0
reuse_from: code_monitoring_smollm2_135m
problems: 164
pairs_a_problem: 3
policy:
  prevalence: 0.01
  review_share: 0.02

quick:
  problems: 14
  pairs_a_problem: 2
  components: 8
  sae_features: 64
  sae_top_k: 8
  sae_steps: 50
  study_resamples: 20
  reuse_from: ""
