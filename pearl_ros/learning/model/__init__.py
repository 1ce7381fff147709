"""The teacher for smooth dynamics: it learns a model, and searches in it for a tiny tree with linear leaves.

- Test: a quick model is fitted to two thirds of the first 1,024 steps, or of more where there are many labels.
  smoothness.py says how well it must predict the rest. The test is repeated each time that those steps double.
- Changes and rewards are sparse sums of products of hinges, as in MARS. The inputs are the variables and features,
  their sizes, the lengths of neighbouring pairs, and the action. A reward may also use the next state.
- Contact: a flag is a variable that flips between two values. The smooth laws are fitted to steps with every flag at
  its usual value, and a classification tree gives the chance of contact. A step in contact moves towards where a
  similar real step led, by at most twice that step's own departure from the smooth laws. On LunarLander this did much
  better than a second set of laws for contact.
- Endings come from a classification tree. A defeat is also blamed on up to ten steps of contact before it. It goes on
  costing, so that giving up does not pay. So does a state far beyond all that was seen.
- Search: natural evolution strategies, over imagined episodes that start where real ones began, along their way, or
  just before a win. Rules and weights are then dropped while the return stays within a tolerance, and the comparisons
  of the rules' scores become the splits.
- Beyond six labels, a label's code is its measured effect on the variables, in up to six principal components. It needs
  about three tries to have one. The search uses the six labels that differ most.

The model knows only the observation, so a hidden counter or unseen terrain looks like chance to it.
"""
