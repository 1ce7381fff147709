# Fetch the coffee and the mail, and bring both to the target.
env:
  id: pearl/Office-v0
steps: 25_000
