description: CHiRP, Figure 4. CHiRP and CAT+RL on five streams of twenty tasks, beside the default learner.
domains: [maze, four_rooms, office_grid, taxi, minecraft]
methods:
  chirp: "{domain}_td"
  cat_rl: {config: "{domain}_td", agent: {transfer: none}}
  default:
figures: [tasks_solved, steps, first_task_steps, later_steps, options, false_claims, cpu_seconds]
