# One finished training episode.
uint64 index
uint64 total_steps  # of the whole run, this episode included
uint64 steps
float64 reward
bool has_success    # false if the environment does not report is_success
bool success
uint32 n_abstract_states
