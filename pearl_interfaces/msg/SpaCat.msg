# The SPA-CAT with its Q-values: all that is needed to act.
Signature signature
Ranges ranges
StateTree tree
ActionTable actions
int64[] visits  # steps taken in each node
bool midpoint   # parameters are grounded at their intervals' midpoints, not drawn uniformly
string[] feature_names  # one for each of the tree's features
