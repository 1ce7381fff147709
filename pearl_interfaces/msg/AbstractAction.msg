# A label with a range for each of its parameters: a leaf of an abstract state's action tree.
uint32 label
string name
string description  # in words
Interval[] parameters
float64 q
string[] anchors  # for each parameter, the variable or feature that its range is added to; empty text for none
