# The states from low to high, both included, with one value for each state variable. Bounds may be infinite.
float64[] low
float64[] high
