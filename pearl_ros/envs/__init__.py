"""An environment as the agent sees it: flat states, labels with parameters, and a handle that kernels can step."""
