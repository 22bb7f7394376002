# Indirect-object identification on GPT-2-small. See docs/effect-tasks.md.
runner: ioi
version: v1
title: Indirect objects in GPT-2
model: openai-community/gpt2
revision: 607a30d783dfa663caf39e06633721c8d4cfcd7e
# group:layer.head, in mask order. P: name movers. B: their backups. E: negative name movers.
heads: [
  "P:9.9", "P:9.6", "P:10.0",
  "B:9.0", "B:9.7", "B:10.1", "B:10.2", "B:10.6", "B:10.10", "B:11.2", "B:11.9",
  "E:10.7", "E:11.10",
]
reference_prompts: 512
fit_prompts: 192
test_prompts: 256
budgets: [20, 40, 80, 160]
pools: 10
# A pool has two edits for each number here: one with under two name movers off, one with more.
pool_sizes: [4, 4, 5, 5, 6, 6, 6, 7, 7, 7, 8, 8, 9, 9, 10, 10]
targets: [0.5, 1.0, 1.5]
seed: 25051

quick:
  reference_prompts: 32
  fit_prompts: 16
  test_prompts: 16
