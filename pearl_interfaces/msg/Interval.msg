# The range of one state variable or action parameter. A state variable's bounds may be infinite.
string name
float64 low
float64 high
bool integer
