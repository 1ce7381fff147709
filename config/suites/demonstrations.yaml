description: The agent's own steps to 90% after demonstrations by a clumsy script, with half of them random, and with none.
until_solved: true
domains:
  tower: {config: tabletop, steps: 3_000}
  office: {steps: 40_000}
methods:
  none:
  three: {shown_by: [person, person, person]}
  two_of_four_random: {shown_by: [person, random, person, random]}
  three_of_six_random: {shown_by: [person, random, person, random, person, random]}
figures: [steps_to_solve, leaves]
