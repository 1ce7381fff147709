"""Learning among objects: which variables are places, what a skill does at each, and what wins.

Nothing here is stored. It is all worked out from the replay buffer, and names serve only to word the result.

1. A frame says how to aim a parameter at what a variable reports. The first guess is that they share a unit or differ
by a power of ten, and the next that their ranges match. Once something goes where a skill sent it, a fitted line takes
over, which removes a bias or a change of unit. A parameter that says how far to go is recognised too.
2. Places are pairs or triples of variables that moved together, at whose point a skill had an effect, or that are
neighbours in the state. A variable belongs to one place at most. A spot where something happened with no place to
explain it becomes a site, which is fixed or lies at an offset from a thing.
3. Facts say which places coincide, and at which level each other variable rests. If one call has different outcomes in
the same facts, a threshold on a given value, such as a weight, is added.
4. A call is a skill at a place. Each other parameter lies in a band, matches a variable such as a yaw, or points at a
second place. Rules show the last as `bearing(box, mark)`, in the parameter's own unit.
5. The explorer makes the call that is likeliest to do something new, and looks a few calls ahead to get there. It
searches offsets from near to far until a skill has an effect.
6. The teacher learns STRIPS operators and the goal as short conjunctions of facts, plans over them, and distils the
plan into a tree.

All of this looks at the latest 2,000 steps, and the last ten wins.
"""
