"""Configurations: reading them, and making the environments that they name."""
