# CHiRP, Table 4. With `transfer: none` it is that table's CAT+RL column.
env:
  id: pearl/OfficeGrid-v0
  horizon: 800
stream:
  count: 20
  budget: 4_000_000
agent:
  learner: td
  epsilon_decay: 0.9991
  epsilon_min: 0.05
  alpha: 0.05
  gamma: 0.99
  k_cap: 5
  option_k_cap: 5
  delta_threshold: 0
  sigma_threshold: 1
  s_factor: 10
  e_max: 200
