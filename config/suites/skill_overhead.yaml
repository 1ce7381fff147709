description: What a call of a described robot's skill costs. Needs a quiet machine.
measurement: skill_overhead
