"""Choosing which options to run, and what to learn next."""
