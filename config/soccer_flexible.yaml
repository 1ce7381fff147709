# PEARL, Table 1, column soccer. Where the authors' experiments used another value than the table's, so does this.
env:
  id: pearl/Soccer-v0
agent:
  learner: td
  refinement: flexible
  alpha: 0.05
  gamma: 0.99
  trace_decay: 0  # table: 0.1
  epsilon_min: 0.05
  epsilon_decay: 0.9989
  max_episodes: 5000  # table: 4000
  n_refine: 100
  k_cap: 25
  k_cap_actions: 25
  max_clusters: 20
  kernel: linear
  initial_splits: [[player_x, player_y, player_vx, player_vy, player_heading, ball_x, ball_y, ball_vx, ball_vy]]
  initial_action_splits: 3
  sampling: midpoint
steps: 500_000  # max_episodes comes first
