"""What every other package speaks of: clouds, labels, classes, crops, flags and errors."""
