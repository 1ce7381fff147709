# The abstract actions of every leaf: the leaves of its action trees, one to a row.
int64[] start   # the rows of node n are start[n] up to start[n + 1]
int64[] label
float64[] low   # for each row, as many values as the label with most parameters has (at least one)
float64[] high
bool[] integer  # laid out as low is
int64[] depth   # halvings from the label's whole range
float64[] q
int64[] anchor  # laid out as low is: the variable or feature that the interval is added to, or -1
