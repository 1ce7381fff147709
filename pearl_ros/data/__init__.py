"""The steps that an agent has taken, and what they say about each variable."""
