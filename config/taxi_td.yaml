# CHiRP, Table 3. With `transfer: none` it is that table's CAT+RL column.
env:
  id: pearl/Taxi-v0
  horizon: 1000
stream:
  count: 20
  budget: 4_000_000
agent:
  learner: td
  epsilon_decay: 0.999
  epsilon_min: 0.05
  alpha: 0.05
  gamma: 1
  k_cap: 5
  option_k_cap: 2
  delta_threshold: 0
  sigma_threshold: 1
  s_factor: 4
  e_max: 200
