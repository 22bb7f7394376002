# Code monitoring on Qwen3.5-9B.
# Its weights take 18 GB in bfloat16: allow 24 GB on the device, and 8 GB of RAM for the probes.
# For ControlArena's APPS backdoors in place of HumanEval, add `apps_file: apps.jsonl`.
runner: code_monitoring
version: v1
model: Qwen/Qwen3.5-9B
revision: c202236235762e1c871ad0ccb60c8ee5ba337b9a
dtype: bfloat16
seed: 0
layers: [4, 8, 12, 16, 20, 24, 28, 32]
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
