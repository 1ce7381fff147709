"""From what a person did with a robot to episodes, without ROS."""
