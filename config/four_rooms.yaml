# Cross four rooms, between twenty pairs of places.
env:
  id: pearl/FourRooms-v0
stream:
  count: 20
