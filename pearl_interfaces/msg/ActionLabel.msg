# One kind of action, with the ranges of its parameters (none for a discrete action).
string name
Interval[] parameters
