description: The default learner on tasks in disguise.
seeds: 5
domains: [office, multi_city, pinball]
steps: 120_000
until_solved: true
methods:
  plain:
  units: {variation: units}
  order: {variation: order}
  noisy_variable: {variation: noisy_variable}
  reward_scale: {variation: reward_scale}
  negative_rewards: {variation: negative_rewards}
  empty_info: {variation: empty_info}
figures: [steps_to_solve, leaves]
