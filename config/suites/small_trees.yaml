description: The default learner's success and leaves, once it has had its configuration's steps.
domains:
  office:
  multi_city:
  pinball:
  soccer:
  mountain_car: {env: {id: MountainCarContinuous-v0}, steps: 15_000}
figures: [success, reward, leaves, cpu_seconds]
