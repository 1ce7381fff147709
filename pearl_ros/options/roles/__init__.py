"""Options with arguments, such as `put(a, b)`: what was learnt with some things serves for others of their kind.

The things, and how to aim a skill at one, are found as in `learning.relational`. Episodes are cut where nothing is in
hand, and pieces that make the same calls merge into one option over roles, such as put(a, b). Things that have been
carried, and have equally many gauges, can stand in for each other. An option keeps the situations in which it could
take hold of a, and what came of each kind of target b. A binding that fails is kept as an exception.

The planner binds roles to things and imagines the states that follow, so it can plan for a goal that has never held.
Where things alone give no plan, it tries spots: wherever the goal wants a thing, and somewhere out of the way. The plan
becomes one SPA-CAT.

That tree is called solved once the chance that its success rate is under 0.9 is at most 1%, which takes 43 wins in a
row. Earlier wins of its options stand in for up to 23 of those, and wins with the same things in the same roles for 10
more. They do not count after a loss, where an episode may run out of time, or if the plan often misses the goal when
imagined with things landing as roughly as they have.
"""
