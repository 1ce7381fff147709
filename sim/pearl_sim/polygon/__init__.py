"""Domains on polygon maps: the office, multi-city and pinball."""
