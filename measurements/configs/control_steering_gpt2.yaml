# Steer GPT-2's logit difference between two names, in indirect-object sentences.
runner: control_steering
version: v1
model: openai-community/gpt2
revision: 607a30d783dfa663caf39e06633721c8d4cfcd7e
layer: 9 # the edit comes just before the first name-mover heads
name_pairs:
  - Mary John
  - Anna David
  - Laura Peter
  - Sarah Thomas
  - Emma Daniel
  - Paul Alice
  - George Helen
  - Martin Rachel
  - Kate Susan
  - Simon Victor
fit_prompts: 128 # for each pair
test_prompts: 8
offsets: [3, -3] # a setpoint is the starting logit difference plus one of these
steps: 15
gain: 0.35
edit_gain: 0.85
tolerance: 0.5
seed: 0

quick:
  name_pairs: [Mary John, Anna David]
  fit_prompts: 16
  test_prompts: 2
  steps: 3
