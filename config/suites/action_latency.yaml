description: How long an environment waits for the default learner's next action.
seeds: 3
domains:
  office:
  soccer:
  navigation:
  pendulum: {env: {id: Pendulum-v1}, steps: 1_000}
  lunar_lander: {env: {id: LunarLander-v3}, steps: 1_000}
  platform: {env: {id: "pearl_bench.tasks.outside:bench/Platform-v0"}, steps: 2_000}
  hard_move_10: {env: {id: "pearl_bench.tasks.outside:bench/HardMove-v0", actuators: 10}, steps: 1_000}
figures: [steps, action_milliseconds]
