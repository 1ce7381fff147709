description: The default learner on PyBullet's physics.
seeds: 3
domains:
  pinball_bullet: {steps: 100_000, until_solved: true}
  soccer_bullet:
figures: [steps_to_solve, success, steps, leaves]
