"""Counts in the sentences that users read."""


def counted(count: int, noun: str) -> str:
    """As in "1 step" and "2,000 steps"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
