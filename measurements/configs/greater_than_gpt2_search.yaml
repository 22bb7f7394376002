# greater_than_gpt2, with observers that choose their measurements. See docs/effect-tasks.md.
runner: search
version: v1
title: "Searching for an edit: “greater than” in GPT-2"
source: greater_than_gpt2
behaviour: After “The war lasted from the year 1732 to the year 17”, the model prefers a later year to an earlier one.
searches_per_target: 10
seed: 0

quick:
  fit_prompts: 4
  searches_per_target: 3
