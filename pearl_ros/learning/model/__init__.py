"""The teacher for smooth dynamics: it learns a model, and searches in it for a tiny tree with linear leaves."""
