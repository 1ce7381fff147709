# Steer a bouncing ball into the hole.
env:
  id: pearl/Pinball-v0
steps: 60_000
