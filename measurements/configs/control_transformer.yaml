# Train two-block transformers, then steer each through its second block.
runner: control_transformer
version: v1
seeds: 8
interactions: [1.15, 0]
feature_rate: 0.35
fit_rows: 3000
training_steps: 600
offsets: [0.5, 0.25, -0.25, -0.5] # a setpoint is the starting output plus one of these
steps: 15
gain: 0.35
one_step_gain: 0.8
edit_gain: 0.85
tolerance: 0.1

quick:
  seeds: 2
  interactions: [1.15]
  training_steps: 100
  offsets: [0.5]
  steps: 5
