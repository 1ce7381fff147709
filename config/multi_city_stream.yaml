# Twenty deliveries between PEARL's cities, with parameterized moves and flights.
env:
  id: pearl/MultiCity-v0
stream:
  count: 20
