description: The default learner with each kind of split.
seeds: 5
domains:
  office: &until_solved {steps: 120_000, until_solved: true}
  multi_city: *until_solved
  pinball: *until_solved
  soccer:
methods:
  threshold:
  uniform: {agent: {refinement: uniform}}
  flexible: {agent: {refinement: flexible}}
figures: [steps_to_solve, success, leaves]
