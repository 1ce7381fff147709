description: Training over three nodes against an empty service call. Needs a quiet machine.
measurement: ros_throughput
