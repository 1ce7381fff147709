# Pinball with PyBullet for its physics.
env:
  id: pearl/PinballBullet-v0
steps: 60_000
