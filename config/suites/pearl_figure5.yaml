# The paper gives no values for its two variants.
description: PEARL, Figure 5. Aggressive against conservative refinement in pinball.
domains: [pinball]
methods:
  aggressive: {config: pinball_flexible, agent: {k_cap: 40}}
  conservative: {config: pinball_flexible, agent: {k_cap: 10}}
  uniform: pinball_uniform
figures: [steps_to_solve, success, training_return, leaves]
