# CHiRP's options, with all that is needed to plan with them and to run them.
SpaCat universal      # the universal CAT; its Q-values mean nothing
Option[] options
SpaCat[] policies
uint32[] policy_of    # for each option, an index into `policies`
int64[] chain         # the numbers of the options that the last task's policy runs in turn
float64 bridge_cost   # what the planner charges for a step that has to be learnt
int64[] change_counts    # for each variable: how often it has changed,
float64[] change_travel  # how far in all,
float64[] change_values  # and a row of its first distinct values, NaN beyond those
