# Soccer with PyBullet for its physics.
env:
  id: pearl/SoccerBullet-v0
steps: 15_000
