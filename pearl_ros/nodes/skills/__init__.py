"""The ROS side of a robot that is described in YAML."""
