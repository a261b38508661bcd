"""The names that `--grouping` takes."""

GEOMETRIC = ("region_growing", "plain_region_growing", "euclidean", "kmeans")
GROUPINGS = ("learned", *GEOMETRIC, "none")
