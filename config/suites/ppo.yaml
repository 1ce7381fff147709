description: The default learner against PPO, in steps and in CPU time. Needs the ppo extra.
seeds: 3
domains: [office, multi_city, pinball, soccer]
until_solved: true
methods:
  default:
  ppo: {agent: {learner: ppo}, steps: 500_000}
figures: [steps_to_solve, success, steps, cpu_seconds]
