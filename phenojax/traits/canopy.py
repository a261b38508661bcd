"""The extent of the whole plant."""

import numpy as np
from jaxtyping import Float
from scipy.spatial import ConvexHull, QhullError
from scipy.spatial.distance import pdist

_SKETCH_POINTS = 4000
_GRID = 48


def canopy_traits(points: Float[np.ndarray, "points 3"]) -> dict[str, float]:
    """Width and hull volume; neither if the points span no volume."""
    try:
        hull = ConvexHull(_outer(points))
    except QhullError:
        return {}
    plan = hull.points[hull.vertices, :2]
    outline = plan[ConvexHull(plan, qhull_options="QJ").vertices]
    return {"canopy_width_mm": float(pdist(outline).max()), "hull_volume_mm3": float(hull.volume)}


def _outer(points: Float[np.ndarray, "points 3"]) -> Float[np.ndarray, "outer 3"]:
    """Without the grid cells that lie wholly within the hull of a few of the points."""
    if len(points) < 8 * _SKETCH_POINTS:
        return points
    planes = ConvexHull(points[:: len(points) // _SKETCH_POINTS], qhull_options="QJ").equations
    low = np.array([column.min() for column in points.T])
    size = np.array([column.max() for column in points.T]) - low
    size = np.maximum(size, 1e-9 * size.max() + 1e-300) / (_GRID - 1)
    cell = np.zeros(len(points), np.int32)
    for column, start, step in zip(points.T, low, size, strict=True):
        cell = cell * _GRID + ((column - start) / step).astype(np.int32)
    occupied = np.flatnonzero(np.bincount(cell))
    centres = low + (np.transpose(np.unravel_index(occupied, (_GRID,) * 3)) + 0.5) * size
    farthest_corner = centres @ planes[:, :3].T + (planes[:, 3] + np.abs(planes[:, :3]) @ size / 2)
    outer = np.zeros(_GRID**3, bool)
    outer[occupied] = farthest_corner.max(axis=1) > -1e-6 * size.max()
    return points[outer[cell]]
