# A task for the simulator: keywords laid over those of its configuration.
uint32 number           # start from this task of the configuration's stream, counted from 1; 0 for none
TaskKeyword[] keywords  # only those that the stream's own tasks set
