# Drive across a small flat. For your own building, add `map: map.yaml` and choose two points on it, in metres.
env:
  id: pearl/Navigation-v0
  start: [-2.2, -1.4]
  target: [2.2, 1.2]
steps: 3_000
