"""Inventing options from a learnt policy's abstraction (CHiRP, Algorithm 2)."""
