# Put all three cubes in the tray.
# A Franka moves in PyBullet. Add `gui: true` under env to watch it.
env:
  id: pearl/TabletopBullet-v0
  task: tidy
steps: 1_500
