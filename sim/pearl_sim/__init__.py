"""The benchmark domains as Gymnasium environments. Importing this package registers them under `pearl/`."""

import gymnasium as gym

# Entry points are strings, so that a domain's kernels are compiled only when it is made.
gym.register("pearl/Office-v0", entry_point="pearl_sim.office:Office")
