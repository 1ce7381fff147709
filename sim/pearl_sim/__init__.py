"""The benchmark domains as Gymnasium environments. Importing this package registers them under `pearl/`."""

import gymnasium as gym

# Entry points are strings, so that a domain's kernels are compiled only when it is made.
gym.register("pearl/Office-v0", entry_point="pearl_sim.office:Office")
gym.register("pearl/Navigation-v0", entry_point="pearl_sim.navigation:Navigation")
gym.register("pearl/MultiCity-v0", entry_point="pearl_sim.multi_city:MultiCity")
gym.register("pearl/Pinball-v0", entry_point="pearl_sim.pinball:Pinball")
gym.register("pearl/Soccer-v0", entry_point="pearl_sim.soccer:Soccer")
gym.register("pearl/Maze-v0", entry_point="pearl_sim.maze:Maze")
gym.register("pearl/FourRooms-v0", entry_point="pearl_sim.maze:FourRooms")
gym.register("pearl/Taxi-v0", entry_point="pearl_sim.taxi:Taxi")
gym.register("pearl/OfficeGrid-v0", entry_point="pearl_sim.office_grid:OfficeGrid")
gym.register("pearl/Minecraft-v0", entry_point="pearl_sim.minecraft:Minecraft")
gym.register("pearl/PinballBullet-v0", entry_point="pearl_sim.pinball_bullet:PinballBullet")
gym.register("pearl/SoccerBullet-v0", entry_point="pearl_sim.soccer_bullet:SoccerBullet")
