# Build a tower of three cubes, which lie somewhere new in each episode: red on green on blue.
# A Franka moves in PyBullet. Add `gui: true` under env to watch it.
env:
  id: pearl/TabletopBullet-v0
  task: tower
steps: 1_500
