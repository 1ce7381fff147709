# CHiRP, Table 2. With `transfer: none` it is that table's CAT+RL column.
env:
  id: pearl/FourRooms-v0
  horizon: 800
stream:
  count: 20
  budget: 2_000_000
agent:
  learner: td
  epsilon_decay: 0.998
  epsilon_min: 0.05
  alpha: 0.05
  gamma: 0.999
  k_cap: 5
  option_k_cap: 2
  delta_threshold: 0
  sigma_threshold: 0.95
  s_factor: 10
  e_max: 500
