# Fetch the coffee and the mail, and bring both to the target.
env:
  id: pearl/Office-v0
agent:
  learner: td
steps: 1_000_000
