"""Learning an option's policy, with either learner."""
