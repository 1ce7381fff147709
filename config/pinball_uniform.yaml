# PEARL, Table 2, column pinball. Where the authors' experiments used another value than the table's, so does this.
env:
  id: pearl/Pinball-v0
agent:
  learner: td
  refinement: uniform
  alpha: 0.1  # table: 0.05
  gamma: 0.999
  trace_decay: 0.1
  epsilon_min: 0.05
  epsilon_decay: 0.999  # table: 0.9996
  max_episodes: 5000
  n_refine: 100
  k_cap: 40  # table: 15
  k_cap_actions: 15
  variables_to_split: 2
  initial_splits: [[x, y, vx, vy]]
  sampling: midpoint
steps: 3_000_000  # max_episodes comes first
