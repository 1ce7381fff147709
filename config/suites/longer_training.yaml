description: Whether success holds, and what it costs, at ten times the steps.
seeds: 3
domains:
  office: {steps: 30_000}
  multi_city: {steps: 30_000}
  pinball: {steps: 40_000}
  soccer: {steps: 15_000}
methods:
  once:
  tenfold: {times: 10}
figures: [steps, success, path_length, leaves, cpu_seconds, peak_megabytes]
