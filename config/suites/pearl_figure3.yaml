description: PEARL, Figure 3. Flexible and uniform refinement, beside the default learner.
domains: [office, multi_city, pinball, soccer]
methods:
  flexible: "{domain}_flexible"
  uniform: "{domain}_uniform"
  default:
figures: [steps_to_solve, success, training_return, leaves, steps, cpu_seconds]
