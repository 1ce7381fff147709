description: The speed and memory of the paper's learner in the office.
seeds: 3
domains: [office]
methods:
  flexible: office_flexible
  uniform: office_uniform
figures: [steps, steps_per_cpu_second, peak_megabytes]
