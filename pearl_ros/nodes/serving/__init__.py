"""What nodes offer to others: an environment's services, and answers about an abstraction."""
