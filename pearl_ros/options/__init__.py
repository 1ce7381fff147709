"""CHiRP: options that are invented from CATs, kept in a library, and planned with to solve a stream of tasks.

Where the CHiRP paper is silent, or this code departs from it:

- A leaf has depth 1 in δ, and σ weighs its two terms 0.9 and 0.1. σ cuts off no piece under ten steps.
- An option that changes the context ends wherever the change has happened, not in one leaf. Endpoints hold the
  context's exact values.
- With `td`, a new option starts from the coarse tree, and its splits are grafted onto the universal CAT afterwards. The
  tree of a bridge, which is an option for a gap in a plan, is also made fine around its end. CAT+RL on a whole task is
  told nothing of the goal.
- The last option that is cut from a context's run may start anywhere in that context, since its policy draws towards
  its end. A plan takes such an option only where it enters the context.
- A new option is fine-tuned when it first fails. With `td`, its Q-values are first lowered to `intrinsic_reward`,
  because values learnt for a goal that paid more would teach it never to end. A bridge that would duplicate an option
  extends that option instead.
- A change of context is lifted only after its option has failed. If no known change leads to the goal, the plan goes as
  far as it safely can and bridges the rest. A change that always lies on the way to another is put first.

The default learner keeps the steps of all tasks in one replay buffer, thinned out to the latest few of each move at
each place, so a late task takes about as long to compute as an early one. In each context it picks a subgoal: the goal,
or a change of context that it has seen. Failing both, it explores from the known ground nearest to where it means to
look. A context borrows the steps of the others, unless the change between them came with a jump, which is a step far
longer than ordinary ones. Where policies keep stalling at steps that used to get through, the older steps from that
spot are forgotten. If a check fails in a context with no option and no way back, it learns on from there.

An option's tree comes from the roadmap teacher if there are at most three moving variables and each move does much the
same everywhere. A new goal then costs one episode. Otherwise it comes from the forests, which need practice at each
goal. No benchmark covers that case.
"""
