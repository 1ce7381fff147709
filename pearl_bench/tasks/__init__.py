"""Skill tasks unlike the tabletop, which show whether the learner leans on cubes. Importing this registers them."""

import gymnasium as gym

for name in ("Courier", "Buttons", "Sorter", "Vault", "Shelf", "Drone", "Shove", "Grader"):
    gym.register(f"bench/{name}-v0", entry_point=f"pearl_bench.tasks.skills:{name}")
