"""CHiRP: options that are invented from CATs, kept in a library, and planned with to solve a stream of tasks."""
