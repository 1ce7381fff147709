"""A robot that is described in YAML by its topics, frames, actions and services. Imports no ROS."""
