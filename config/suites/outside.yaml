description: Tasks that others wrote, beside Stable-Baselines3 with RL Zoo's settings. Needs the outside extra.
until_solved: true
domains:
  cartpole: {env: {id: CartPole-v1}, target_return: 475, steps: 50_000}
  pendulum: {env: {id: Pendulum-v1}, target_return: -200, steps: 100_000}
  mountain_car: {env: {id: MountainCarContinuous-v0}, target_return: 90, steps: 50_000}
  lunar_lander: {env: {id: LunarLander-v3}, target_return: 200, steps: 100_000, seeds: 5}
  panda_reach: {env: {id: "panda_gym:PandaReach-v3"}, steps: 20_000}
  panda_push: {env: {id: "panda_gym:PandaPush-v3"}, steps: 30_000, seeds: 5}
  platform: {env: {id: "pearl_bench.tasks.outside:bench/Platform-v0"}, target_success: 0.95, steps: 30_000}
  catch_point: {env: {id: "pearl_bench.tasks.outside:bench/CatchPoint-v0"}, steps: 30_000}
  hard_move_4: {env: {id: &hard_move "pearl_bench.tasks.outside:bench/HardMove-v0"}, steps: 30_000}
  hard_move_8: {env: {id: *hard_move, actuators: 8}, steps: 30_000}
  hard_move_10: {env: {id: *hard_move, actuators: 10}, steps: 30_000}
  hard_move_switches: {env: {id: *hard_move, actuators: 10, switches: true}, steps: 30_000}
  moving: {env: {id: "pearl_bench.tasks.outside:bench/Moving-v0"}, steps: 60_000, seeds: 5}
  soccer: {target_success: 0.85, steps: 30_000, seeds: 5}
methods:
  default:
  dqn: {agent: {learner: dqn}, only: [cartpole, lunar_lander]}
  ppo: {agent: {learner: ppo}, only: [cartpole, pendulum, lunar_lander, platform, catch_point, hard_move_4, moving]}
  sac: {agent: {learner: sac}, only: [pendulum, mountain_car]}
  tqc_her: {agent: {learner: tqc}, only: [panda_reach, panda_push]}
figures: [steps_to_solve, leaves, weights, cpu_seconds, success, reward]
notes:
  - >-
    Published, not run here (Li et al., HyAR): Platform 0.98 after 200,000 steps; soccer 0.78 after 300,000; and after
    1,000,000, Catch Point 0.90, and Hard Move 0.93, 0.89 and 0.82 with 4, 8 and 10 actuators.
