description: The default learner's longest pause between episodes, and its memory, until its buffer is full.
seeds: 3
domains: [office, pinball, soccer]
steps: 105_000
figures: [longest_pause, peak_megabytes, success, leaves]
