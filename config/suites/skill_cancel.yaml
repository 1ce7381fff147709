description: The time from each cause of a stop to the cancel request. Needs a quiet machine.
measurement: skill_cancel
