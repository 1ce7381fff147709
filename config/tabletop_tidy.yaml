# Put all three cubes in the tray.
env:
  id: pearl/Tabletop-v0
  task: tidy
steps: 1_500
