# The state tree. Each array has one entry for each node unless it says otherwise; node 0 is the root.
int64 LEAF=0
int64 GRID=1
int64 LINEAR_SVM=2
int64 RBF_SVM=3

int64[] parent          # -1 for the root
int64[] first_child     # a node's children are consecutive
int64[] n_children
int64[] kind            # how the node shares its states among its children
int64[] split_start     # where the node's split begins in coefficients
float64[] coefficients  # of all splits, laid out as pearl_ros.abstraction.state_tree.Split says
float64[] low           # for each node, a value for each variable: its box is low <= state < high
float64[] high
bool[] approximate      # below an SVM split, the box only bounds the states that were seen there
float64[] features      # a program of equal length for each feature, as pearl_ros.abstraction.programs says
