# PEARL, Table 2, column office.
env:
  id: pearl/Office-v0
agent:
  learner: td
  refinement: uniform
  alpha: 0.05
  gamma: 0.99
  trace_decay: 0.1
  epsilon_min: 0.05
  epsilon_decay: 0.9989
  max_episodes: 5000
  n_refine: 100
  k_cap: 5
  k_cap_actions: 5
  variables_to_split: 4
  initial_splits: [[x, y], [has_coffee, has_mail]]
  sampling: uniform
steps: 2_000_000  # max_episodes comes first
