"""Points to organs."""
