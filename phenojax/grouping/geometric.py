"""Organs from geometry alone, for classes that come without instance labels."""

import numpy as np
from jaxtyping import Float, Int

from phenojax.geometry.neighbours import components, nearest
from phenojax.io.classes import COUNTED_CLASSES, ClassTable


def group_organs(
    points: Float[np.ndarray, "points 3"],
    classes: Int[np.ndarray, " points"],
    instances: Int[np.ndarray, " points"] | None,
    class_table: ClassTable,
) -> Int[np.ndarray, " points"]:
    """Keeps the given instances, and groups each counted class that has none."""
    result = np.zeros(len(points), np.int64) if instances is None else np.maximum(instances, 0)
    for id_, names in class_table.items():
        rows = np.flatnonzero(classes == id_)
        if names[0] in COUNTED_CLASSES and len(rows) and not result[rows].any():
            index = nearest(points[rows], points[rows], 9)[1]
            group = components(len(rows), np.repeat(np.arange(len(rows)), 9), index.ravel())
            result[rows] = group + result.max() + 1
    return result
