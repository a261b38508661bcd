"""From those features to organs."""
