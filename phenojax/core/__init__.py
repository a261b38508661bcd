"""What every other package speaks of: clouds, labels, classes and errors."""
