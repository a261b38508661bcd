"""The names that `--grouping` takes."""

GROUPINGS = ("learned", "geometry", "region_growing", "none")
