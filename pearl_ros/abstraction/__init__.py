"""The SPA-CAT: a tree of state regions, and for each leaf the intervals of its actions."""
