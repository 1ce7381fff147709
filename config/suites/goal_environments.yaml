description: Goal environments as they come. Needs the outside extra.
steps: 30_000
until_solved: true
domains:
  panda_reach: {env: {id: "panda_gym:PandaReach-v3"}}
  point_maze: {env: {id: "gymnasium_robotics:PointMaze_UMaze-v3"}}
figures: [steps_to_solve, leaves]
