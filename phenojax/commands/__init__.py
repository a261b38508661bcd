"""One file for each verb, the command line, and the workers that run a batch.

A verb's `main` takes the parsed options, prints the outcome and returns the exit status.
"""
