# Code monitoring on SmolLM2-135M-Instruct.
runner: code_monitoring
version: v1
model: HuggingFaceTB/SmolLM2-135M-Instruct
revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
dtype: float32
seed: 0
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
