# PEARL, Table 1, column multi-city.
env:
  id: pearl/MultiCity-v0
agent:
  learner: td
  refinement: flexible
  alpha: 0.05
  gamma: 0.99
  trace_decay: 0.1
  epsilon_min: 0.05
  epsilon_decay: 0.9989
  max_episodes: 3000
  n_refine: 100
  k_cap: 10
  k_cap_actions: 10
  max_clusters: 8
  kernel: linear
  initial_splits: [[x, y, has_package, city], [city]]
  sampling: uniform
steps: 1_200_000  # max_episodes comes first
