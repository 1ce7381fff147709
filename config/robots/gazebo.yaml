# A base of a TurtleBot3 Burger's size in Gazebo, which docs/robot-reference.md says how to install.
virtual: true
simulator: gazebo
radius: 0.11
max_speed: 0.3
max_turn_rate: 1.5
max_acceleration: 1.0
max_turn_acceleration: 4
lidar_x: -0.032
cmd_vel_type: Twist
