"""Taking steps: exploring on purpose, or following a tree."""
