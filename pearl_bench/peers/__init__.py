"""Other people's learners, to measure ours against."""
