"""Where things are: which variables report them, and how a skill is aimed at one."""
