description: What each part of the default learner buys, and each kind of split.
seeds: 5
domains:
  office: &until_solved {steps: 60_000, until_solved: true}
  multi_city: *until_solved
  pinball: *until_solved
  soccer:
methods:
  whole:
  no_planning: {agent: {planning: false}}
  no_walls: {agent: {walls: false}}
  no_forests: {agent: {forests: false}}
  no_practice: {agent: {practice: false}}
  no_contest: {agent: {contest: false}}
  uniform_splits: {agent: {refinement: uniform}}
  flexible_splits: {agent: {refinement: flexible}}
figures: [steps_to_solve, success, leaves]
