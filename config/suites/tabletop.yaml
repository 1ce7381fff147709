description: Skill calls until an arm can stack, tidy and build a tower, plainly and with handicaps.
steps: 3_000
until_solved: true
domains:
  stack: tabletop_stack
  tidy: tabletop_tidy
  tower: tabletop
methods:
  plain:
  pose_bias: {env: {pose_bias: [0.02, -0.015]}}
  inches: {variation: inches}
  scaled_parameters: {variation: scaled_parameters}
  shuffled: {variation: shuffled}
  six_cubes: {env: {cubes: 6}}
figures: [steps_to_solve, leaves]
