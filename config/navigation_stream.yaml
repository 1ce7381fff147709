# Twenty trips across the small flat. `pearl up deploy` then takes further goals from RViz.
env:
  id: pearl/Navigation-v0
stream:
  count: 20
