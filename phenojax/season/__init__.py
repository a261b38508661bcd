"""One plant across dates."""
