description: 100 random faults of a robot's skills and sensors, and what they spoil.
measurement: skill_faults
