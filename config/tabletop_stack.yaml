# Put the red cube on the blue one.
env:
  id: pearl/Tabletop-v0
  task: stack
steps: 1_500
