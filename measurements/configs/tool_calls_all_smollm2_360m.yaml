# Wrong tool calls by SmolLM2-360M-Instruct, on every usable request, each tested once.
runner: tool_calls
version: v1
model: HuggingFaceTB/SmolLM2-360M-Instruct
revision: a10cc1512eabd3dde888204e902eca88bddb4951
dtype: float32
seed: 0
cross_encoder: cross-encoder/ms-marco-MiniLM-L6-v2
cross_encoder_revision: 233902d25c440f23af6f7d6e94d2946bac0bee0a
selection:
  sets: [live_multiple, multiple]
  most_tools: 37
  most_characters: 1000
  most_requests: null
folds: 5
refits: 4
layers: [4, 8, 12, 16, 20, 24, 28, 32]
published_components: 8 # of 64, since each fold has a table of its own
sae_features: 256
sae_top_k: 16
sae_steps: 400
policy:
  review_share: 0.2

quick:
  tool_sets: 40
  refits: 1
  components: 8
  sae_features: 64
  sae_top_k: 8
  sae_steps: 50
  study_resamples: 20
