format_version: 1
env:
  id: pearl/Navigation-v0
  map: files/21a7ae06444e/room.yaml
  start:
  - 0.77
  - 3.47
  target:
  - 2.58
  - 4.12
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
steps: 800
evaluation_episodes: 20
checkpoint_seconds: 10.0
robot: null
