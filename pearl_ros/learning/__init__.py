"""PEARL: the agent, its learners, and their link to an environment."""
