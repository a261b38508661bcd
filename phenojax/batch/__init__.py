"""The per-scan pipeline, and running it over many scans."""
