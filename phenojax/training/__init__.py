"""One training loop for every network. Only `run` imports TFDS and Grain."""
