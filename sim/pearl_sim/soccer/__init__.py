"""The soccer goal domain."""
