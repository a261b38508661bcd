"""The extent of the whole plant."""

import numpy as np
from jaxtyping import Float
from scipy.spatial import ConvexHull, QhullError
from scipy.spatial.distance import pdist

from phenojax.geometry.voxels import voxel_grid

_SKETCH_POINTS = 3000
_GRID = 40
_BATCH = 1024  # points whose distances from all the planes fit the processor's cache


def canopy_traits(points: Float[np.ndarray, "points 3"]) -> dict[str, float]:
    """Width and hull volume; neither if the points span no volume."""
    try:
        hull = ConvexHull(_outer(points))
    except (QhullError, ValueError):
        return {}
    plan = hull.points[hull.vertices, :2]
    outline = plan[ConvexHull(plan, qhull_options="QJ").vertices]
    return {"canopy_width_mm": float(pdist(outline).max()), "hull_volume_mm3": float(hull.volume)}


def _outer(points: Float[np.ndarray, "points 3"]) -> Float[np.ndarray, "outer 3"]:
    """Without what lies within the hull of a few of the points: whole voxels, then points."""
    if len(points) < 8 * _SKETCH_POINTS:
        return points
    planes = ConvexHull(points[:: len(points) // _SKETCH_POINTS], qhull_options="QJ").equations
    voxel, low, size = voxel_grid(points, _GRID)
    occupied = np.flatnonzero(np.bincount(voxel))
    centres = low + (np.transpose(np.unravel_index(occupied, (_GRID,) * 3)) + 0.5) * size
    farthest_corner = centres @ planes[:, :3].T + (planes[:, 3] + np.abs(planes[:, :3]) @ size / 2)
    outer = np.zeros(_GRID**3, bool)
    outer[occupied] = farthest_corner.max(axis=1) > -1e-6 * size.max()
    points = points[np.flatnonzero(outer.take(voxel))]
    normals = planes[:, :3].astype(np.float32)
    limits = (-planes[:, 3] - planes[:, :3] @ low - 1e-3 * size.max()).astype(np.float32)[:, None]
    batches = np.array_split((points - low).astype(np.float32), 1 + len(points) // _BATCH)
    return points[np.concatenate([(normals @ some.T > limits).any(axis=0) for some in batches])]
