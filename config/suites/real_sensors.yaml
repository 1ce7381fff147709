description: The default learner with noise of a tenth of a step, in integer units, and with one wild value.
domains: [office, multi_city, pinball]
steps: 120_000
until_solved: true
methods:
  plain:
  noisy_sensors: {variation: noisy_sensors}
  integer_units: {variation: integer_units}
  wild_reading: {variation: wild_reading}
  wild_reward: {variation: wild_reward}
figures: [steps_to_solve]
