# Score past the keeper.
env:
  id: pearl/Soccer-v0
steps: 15_000
