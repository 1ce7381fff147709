"""Episodes that others played, checked and turned into rows of the replay buffer."""
