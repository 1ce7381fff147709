description: The same tasks with the Franka in PyBullet.
seeds: 5
steps: 2_400
until_solved: true
domains:
  stack: tabletop_bullet_stack
  tidy: tabletop_bullet_tidy
  tower: tabletop_bullet
figures: [steps_to_solve, leaves]
