# A TurtleBot3 Burger, localised by AMCL. For a Waffle, use `like: turtlebot3` with its own radius and lidar_x.
radius: 0.11
max_speed: 0.18
max_turn_rate: 1.5
lidar_x: -0.032
