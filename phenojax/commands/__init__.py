"""One file for each verb, the command line, and the workers that run a batch."""
