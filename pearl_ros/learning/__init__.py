"""PEARL: the agent, its learners, and their link to an environment.

docs/learner.md describes the default learner, and `replay.py` is its loop. Some of its finer rules:

- Where steps cost, a win is valued at no less than four times what the usual step would cost for ever. With
  discounting, idling on cheap steps would otherwise beat a goal that pays little.
- Where there is a goal to reach, a trial is cut short and fails if it gets nowhere new for `patience` steps, or takes
  twice the usual steps. Overdue trials count towards what is usual, so that a few lucky short episodes do not cut the
  long ones for ever.
- Of the explorers that apply, an episode goes to the one that has spent the fewest steps since it last won, less its
  head start.
- A trial scores from 0 for the worst return known to 1 for the best. Once the task has wins, winning counts for half.
- To replace a well-tried incumbent by being smaller, a challenger needs `trials` trials, or twice as many if the
  incumbent has at most twelve leaves. An incumbent that has never won gives way to the newest tree at once.
- While every repeated trial has gone exactly as the one before, the world is taken to be deterministic, and a repeat
  counts for more.
"""
