description: Twenty stated goals on the tabletop, with the library and with each learnt afresh.
domains: [tabletop_goals]
methods:
  library: {}
  afresh: {agent: {transfer: none}}
figures: [tasks_solved, false_claims, steps, first_task_steps, later_steps, options, cpu_seconds]
