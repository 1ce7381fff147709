description: The CPU time and memory of a whole stream.
seeds: 3
domains: [maze, four_rooms, office_grid, taxi, minecraft]
figures: [tasks_solved, cpu_seconds, peak_megabytes]
