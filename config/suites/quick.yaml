description: The default learner against the paper's, in under a minute.
seeds: 3
domains: [office, multi_city, pinball]
until_solved: true
methods:
  default:
  uniform: "{domain}_uniform"
figures: [steps_to_solve, leaves, cpu_seconds]
