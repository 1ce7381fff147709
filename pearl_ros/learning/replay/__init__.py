"""The default learner: it keeps every step, explores on purpose, and fits a small SPA-CAT to what it has seen."""
