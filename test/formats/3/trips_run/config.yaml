format_version: 1
env:
  id: pearl/Navigation-v0
agent:
  horizon: null
  action_slots: null
  learner: replay
  refinement: threshold
  gamma: 0.99
  max_leaves: 128
  capacity: 100000
  steps_per_fit: 20000
  planning: true
  walls: true
  forests: true
  practice: true
  contest: true
  transfer: both
  delta_threshold: 0.0
  sigma_threshold: 1.0
  checks: 60
  fewest_checks: 3
  trials: 1
  patience: 35
  max_tunings: 8
  bridge_cost: 1000.0
  option_steps: 20000
seed: 0
steps: 720
evaluation_episodes: 10
checkpoint_seconds: 10.0
robot: null
stream:
  count: 6
  seed: 0
  tasks: []
  budget: 150000
