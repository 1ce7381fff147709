description: The default learner, stopped as soon as 90 of 100 greedy episodes win.
domains: [office, multi_city, pinball, navigation]
steps: 120_000
until_solved: true
figures: [steps_to_solve, leaves, cpu_seconds]
