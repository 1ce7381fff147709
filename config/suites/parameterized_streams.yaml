description: CHiRP over parameterized actions, against learning each task afresh.
domains: [office_stream, multi_city_stream]
methods:
  default:
  afresh: {agent: {transfer: none}}
figures: [tasks_solved, steps, later_steps, options, cpu_seconds]
