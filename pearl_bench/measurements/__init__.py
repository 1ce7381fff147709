"""Measurements of the software itself, and the stand-ins that they need."""
