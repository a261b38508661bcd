"""Pod length, width, thickness and seeds."""
