"""One scan, from its file to its traits. Start at `one_scan`."""
