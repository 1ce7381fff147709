description: Collisions of the virtual robot in 50 episodes, each with a random sensor fault at a random moment.
measurement: sensor_faults
