description: What CHiRP gains by carrying options and experience from task to task.
domains: [maze, four_rooms, office_grid, taxi, minecraft]
methods:
  none: {agent: {transfer: none}}
  options: {agent: {transfer: options}}
  experience: {agent: {transfer: experience}}
  both: {agent: {transfer: both}}
figures: [tasks_solved, steps, later_steps, cpu_seconds]
