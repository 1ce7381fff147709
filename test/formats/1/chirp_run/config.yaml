format_version: 1
env:
  id: pearl/OfficeGrid-v0
agent:
  horizon: 2000
  action_slots: null
  learner: replay
  refinement: threshold
  gamma: 0.99
  max_leaves: 256
  capacity: 100000
  planning: true
  walls: true
  forests: true
  practice: true
  contest: true
  transfer: both
  delta_threshold: 0.0
  sigma_threshold: 1.0
  checks: 60
  fewest_checks: 20
seed: 0
steps: 5500
evaluation_episodes: 20
checkpoint_seconds: 10.0
robot: null
stream:
  count: 3
  seed: 0
  tasks: []
  budget: 150000
