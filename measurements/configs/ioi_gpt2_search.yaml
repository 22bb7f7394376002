# ioi_gpt2, with observers that choose their measurements. See docs/effect-tasks.md.
runner: search
version: v1
title: "Searching for an edit: indirect objects in GPT-2"
source: ioi_gpt2
behaviour: The model finishes “When Lucy and Alice went to the market, Alice gave a basket of apples to …” with the other person's name.
searches_per_target: 10
seed: 0

quick:
  fit_prompts: 4
  searches_per_target: 3
