# Twenty taxi rides: pick a passenger up at one corner, and drop them off at another.
env:
  id: pearl/Taxi-v0
stream:
  count: 20
