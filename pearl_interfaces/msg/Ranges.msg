# What has been seen of each state variable.
float64[] low
float64[] high
bool[] whole  # only whole numbers
