description: Tasks among objects that are not cubes on a table.
steps: 3_000
until_solved: true
domains:
  courier: {env: {id: "pearl_bench.tasks:bench/Courier-v0"}}
  drone: {env: {id: "pearl_bench.tasks:bench/Drone-v0"}}
  buttons: {env: {id: "pearl_bench.tasks:bench/Buttons-v0"}}
  sorter: {env: {id: "pearl_bench.tasks:bench/Sorter-v0"}}
  vault: {env: {id: "pearl_bench.tasks:bench/Vault-v0"}}
  shelf: {env: {id: "pearl_bench.tasks:bench/Shelf-v0"}}
  shove: {env: {id: "pearl_bench.tasks:bench/Shove-v0"}}
  grader: {env: {id: "pearl_bench.tasks:bench/Grader-v0"}}
figures: [steps_to_solve, leaves]
