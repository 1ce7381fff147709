# Fetch a package in one city and deliver it in another.
env:
  id: pearl/MultiCity-v0
steps: 60_000
