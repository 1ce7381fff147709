# The PyBullet robot: the size of a TurtleBot3 Burger, and quicker.
virtual: true
radius: 0.11
max_speed: 0.4
max_turn_rate: 2.8
max_acceleration: 1.5
max_turn_acceleration: 12
cmd_vel_type: TwistStamped
