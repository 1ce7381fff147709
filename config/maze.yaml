# Find the way through a maze, between twenty pairs of places.
env:
  id: pearl/Maze-v0
stream:
  count: 20
