"""The benchmark domains as Gymnasium environments. Importing this package registers them under `pearl/`."""

import gymnasium as gym

# Entry points are strings, so that a domain's kernels are compiled only when it is made.
gym.register("pearl/Office-v0", entry_point="pearl_sim.polygon.office:Office")
gym.register("pearl/Navigation-v0", entry_point="pearl_sim.mobile.navigation:Navigation")
gym.register("pearl/MultiCity-v0", entry_point="pearl_sim.polygon.multi_city:MultiCity")
gym.register("pearl/Pinball-v0", entry_point="pearl_sim.polygon.pinball:Pinball")
gym.register("pearl/Soccer-v0", entry_point="pearl_sim.soccer.analytic:Soccer")
gym.register("pearl/Maze-v0", entry_point="pearl_sim.grid.maze:Maze")
gym.register("pearl/FourRooms-v0", entry_point="pearl_sim.grid.maze:FourRooms")
gym.register("pearl/Taxi-v0", entry_point="pearl_sim.grid.taxi:Taxi")
gym.register("pearl/OfficeGrid-v0", entry_point="pearl_sim.grid.office_grid:OfficeGrid")
gym.register("pearl/Minecraft-v0", entry_point="pearl_sim.grid.minecraft:Minecraft")
gym.register("pearl/PinballBullet-v0", entry_point="pearl_sim.polygon.pinball_bullet:PinballBullet")
gym.register("pearl/SoccerBullet-v0", entry_point="pearl_sim.soccer.bullet:SoccerBullet")
gym.register("pearl/Tabletop-v0", entry_point="pearl_sim.arm.kinematic:Tabletop")
gym.register("pearl/TabletopBullet-v0", entry_point="pearl_sim.arm.bullet:TabletopBullet")
# A real robot. It is registered here so that one import gives every id. Only making it loads pearl_ros.
gym.register("pearl/Ros-v0", entry_point="pearl_ros.nodes.skills.local_env:RosEnv", nondeterministic=True)
