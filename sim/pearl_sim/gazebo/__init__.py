"""A differential base in Gazebo, as a second opinion on the PyBullet one. Gazebo itself is optional."""
