# Put the red cube on the blue one.
# A Franka moves in PyBullet. Add `gui: true` under env to watch it.
env:
  id: pearl/TabletopBullet-v0
  task: stack
steps: 1_500
