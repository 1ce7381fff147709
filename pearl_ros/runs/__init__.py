"""Configurations, run folders and the training loop. Nothing here imports ROS."""
