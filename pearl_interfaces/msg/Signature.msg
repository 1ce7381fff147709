# The state and action spaces of an environment. Bounds are inclusive.
Interval[] variables
ActionLabel[] labels
