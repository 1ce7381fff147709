"""Which nodes each launch starts, and how `pearl up` and `ros2 launch` start, watch and stop them."""
