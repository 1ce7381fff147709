description: The compiled simulators against Gymnasium's CartPole.
measurement: simulator_speed
