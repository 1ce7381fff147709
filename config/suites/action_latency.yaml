description: How long an environment waits for the default learner's next action.
seeds: 3
domains: [office, soccer, navigation]
figures: [steps, action_milliseconds]
