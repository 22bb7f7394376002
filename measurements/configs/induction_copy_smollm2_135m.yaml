# The Copy-v2 protocol on SmolLM2-135M, with half the prompts. See docs/effect-tasks.md.
runner: induction_copy
version: v1
title: Induction copy
model: HuggingFaceTB/SmolLM2-135M
revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2
dtype: float32
lengths: [32, 64]
gaps: [8, 16]
bank_tokens: 4096
reference_prompts: 128
discovery_prompts: 64
head_fit_prompts: 128
confirmation_prompts: 128
fit_prompts: 128
test_prompts: 256
collateral_prompts: 32
oversample: 2
least_margin: 1.3862943611198906  # ln 4
least_coverage: [0.80, 0.75, 0.70]  # overall, in each family, in each family of each bank
shortlist: 32
stop_at_failed_gate: false
budgets: [16, 40, 64, 128]
target_fractions: [0.25, 0.5, 0.75]
token_seed: 12071
sequence_seed: 12103
mask_seed: 9151

quick:
  lengths: [20]
  reference_prompts: 8
  discovery_prompts: 8
  head_fit_prompts: 16
  confirmation_prompts: 8
  fit_prompts: 16
  test_prompts: 16
  collateral_prompts: 2
  oversample: 3
  stop_at_failed_gate: false
