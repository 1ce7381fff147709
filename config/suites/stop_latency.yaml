description: The time from each cause of a stop to the robot's zero command. Needs a quiet machine.
measurement: stop_latency
