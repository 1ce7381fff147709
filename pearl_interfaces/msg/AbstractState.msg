# A leaf of the state tree.
uint32 id             # the index of its node in the SpaCat
string description    # in words
Interval[] intervals  # one for each state variable
bool approximate      # an SVM bounds the region, and the intervals are only its bounding box
Interval[] features   # its bounds on derived values, such as a distance
