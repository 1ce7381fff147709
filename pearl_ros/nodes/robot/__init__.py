"""The topics and parameters of the nodes that move a robot."""
