format_version: 1
env:
  id: pearl/Tabletop-v0
  task: none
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
  fewest_checks: 5
  trials: 1
  patience: 35
  max_tunings: 8
  bridge_cost: 1000.0
  option_steps: 20000
seed: 0
steps: 280
evaluation_episodes: 10
checkpoint_seconds: 10.0
robot: null
stream:
  count: 20
  seed: 0
  tasks:
  - goal: distance(red, blue) < 0.05 and red.z > blue.z + 0.02 and not holding
  - goal: distance(green, red) < 0.05 and green.z > red.z + 0.02 and not holding
  - goal: distance(blue, green) < 0.05 and blue.z > green.z + 0.02 and not 
      holding
  budget: 1000
