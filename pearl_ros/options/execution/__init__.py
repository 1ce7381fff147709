"""Running options on a task until a chain of them has proved itself (CHiRP, Algorithm 1)."""
