"""Teachers: each fits itself to the replay buffer, and rates actions for a tree to be distilled from."""
