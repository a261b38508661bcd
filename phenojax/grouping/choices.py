"""The names that `--grouping` takes."""

from phenojax.core.errors import InputError

GEOMETRIC = ("region_growing", "plain_region_growing", "euclidean", "kmeans")
GROUPINGS = ("learned", *GEOMETRIC, "none")


def check_grouping(name: str) -> None:
    if name not in GROUPINGS:
        raise InputError(f"no grouping '{name}'; choose from {', '.join(GROUPINGS)}")
