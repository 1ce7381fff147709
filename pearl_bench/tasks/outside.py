"""Tasks from other people's papers whose own packages need the retired `gym`. Importing this registers them."""

import gymnasium as gym

gym.register("bench/CatchPoint-v0", "pearl_bench.tasks.particles:CatchPoint", max_episode_steps=25)
gym.register("bench/HardMove-v0", "pearl_bench.tasks.particles:HardMove", max_episode_steps=30)
gym.register("bench/Moving-v0", "pearl_bench.tasks.particles:Moving", max_episode_steps=201)
gym.register("bench/Platform-v0", "pearl_bench.tasks.platforms:Platform", max_episode_steps=200)
