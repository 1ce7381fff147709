# Twenty deliveries in PEARL's office, with parameterized moves.
env:
  id: pearl/Office-v0
stream:
  count: 20
