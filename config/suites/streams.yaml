description: The default learner on all seven streams of twenty tasks.
domains: [maze, four_rooms, office_grid, taxi, minecraft, office_stream, multi_city_stream]
figures: [tasks_solved, false_claims, steps, first_task_steps, later_steps, options, cpu_seconds]
