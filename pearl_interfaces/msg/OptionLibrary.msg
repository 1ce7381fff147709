# CHiRP's options, with everything needed to plan with them and to run them.
SpaCat universal      # the universal CAT; its Q-values mean nothing
Option[] options
SpaCat[] policies
uint32[] policy_of    # for each option, an index into `policies`
int64[] chain         # the numbers of the options that the last task's policy runs in turn
int64[] ways_back     # and of those that lead back to it from the contexts that it has no option for
float64 bridge_cost   # what the planner charges for a step that has to be learnt
int64[] change_counts    # for each variable: how often it has changed,
float64[] change_travel  # how far in all,
float64[] change_values  # a row of its first distinct values, NaN beyond those,
float64[] change_noise   # the greatest difference between two readings that is no change,
float64[] change_precision  # and one over the step that its readings are rounded to, or 0
string roles          # the options with arguments and the things that they know of, as JSON
Option[] bound        # the last task's chain and ways back, if it bound such options; `policy_of` goes on with these
string goal_expression  # the last task's goal, if it was an expression
