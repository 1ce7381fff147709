description: A drive from corner to corner of a map of 30 m by 15 m, with aisles. Run it without --instances.
domains:
  warehouse: {config: navigation, env: {map: maps/warehouse.yaml, start: [1, 1], target: [29, 14]}}
steps: 60_000
until_solved: true
figures: [steps_to_solve, leaves, cpu_seconds]
