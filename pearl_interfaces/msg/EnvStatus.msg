# How a reset or a step went.
uint8 OK=0
uint8 INTERRUPTED=1  # the episode is lost, or none is in progress: learn nothing from this step, and reset
uint8 BUSY=2         # another learner has the environment; nothing was executed
uint8 INVALID=3      # the request is malformed or out of date; nothing was executed
uint8 FAILED=4       # the environment raised an error
