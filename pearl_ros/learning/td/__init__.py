"""The paper's learner: Q(λ) over the SPA-CAT, refined where TD errors are dispersed (PEARL, Algorithm 1).

Where the PEARL paper is silent:

- A leaf's score blends the dispersion of its TD errors with that of its concrete states' values. The weight β of the
  first starts at 1 and falls with each refinement. Dispersion is divided by the size of the mean, not by the signed
  mean.
- Fewer leaves are split as ε falls, and only a tenth of the candidates once 90% of recent training episodes win.
- A time-out bootstraps, and an abstract action of k steps is discounted by γ to the power k.
- A flexible split clusters an even sample of at most 200 states, and picks its SVM's penalty by two-fold
  cross-validation.
- At most four parameters of an action are halved at once.
"""
