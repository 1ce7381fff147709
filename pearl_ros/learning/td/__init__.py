"""The paper's learner: Q(λ) over the SPA-CAT, refined where TD errors are dispersed (PEARL, Algorithm 1)."""
