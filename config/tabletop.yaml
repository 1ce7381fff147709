# Build a tower of three cubes, which lie somewhere new in each episode: red on green on blue.
env:
  id: pearl/Tabletop-v0
  task: tower
steps: 1_500
