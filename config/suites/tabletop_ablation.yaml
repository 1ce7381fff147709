description: What the relational teacher and the relational explorer each buy, and how the trees end.
seeds: 5
steps: 1_500
domains:
  stack: tabletop_stack
  tower: tabletop
methods:
  whole:
  no_relational_teacher: {agent: {without: [relational_teacher]}}
  no_relational_explorer: {agent: {without: [relational_explorer]}}
figures: [steps_to_solve, success, leaves]
