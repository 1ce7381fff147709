format_version: 1
env:
  id: pearl/Navigation-v0
  map: files/98e3150557dd/flat.yaml
  start:
  - -2.2
  - -1.4
  target:
  - 2.2
  - 1.2
agent:
  horizon: 2000
  action_slots: null
  learner: replay
  refinement: threshold
  gamma: 0.99
  max_leaves: 128
  capacity: 100000
  planning: true
  walls: true
  forests: true
  practice: true
  contest: true
seed: 0
steps: 1500
evaluation_episodes: 20
checkpoint_seconds: 10.0
robot: null
