"""A policy as a file that works without this package: Python, JSON or a behaviour tree."""
