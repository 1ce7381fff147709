"""What `learn_from` reads, and what the default learner makes of it."""
