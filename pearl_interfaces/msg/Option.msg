# An abstract option: it can start anywhere in `initiation`, and ends in `termination`.
int64 number        # never reused; -1 for a bridge in a plan, which has yet to be learnt
string description
Box[] initiation
Box[] termination
float64[] entry     # where a run of it began
float64[] outcome   # where that run ended
uint32 steps        # how long it took
bool[] effect       # the context variables that it changed
bool final          # that change ended the episode
uint32[] tasks      # the solved tasks, counted from 0, whose chains had this option
uint32 failures     # tasks since then in which it could not be made to work
int64[] leaves      # if it is bound to things: the leaves of its chain's shared tree in which it acts
