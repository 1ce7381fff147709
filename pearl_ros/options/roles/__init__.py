"""Options with arguments, such as `put(a, b)`: what was learnt with some things serves for others of their kind."""
