"""Farthest-point sampling on the host."""

import fpsample
import numpy as np
from jaxtyping import Float, Int

_POINTS_PER_BUCKET = 256


def farthest_order(
    points: Float[np.ndarray, "points 3"], count: int, start: int = 0
) -> Int[np.ndarray, " count"]:
    """Indices of points that are each the farthest from those before them.

    `start` picks the first one, but is not its index: the library reorders the points.
    """
    if len(points) < 2:
        return np.zeros(count, np.int64)
    depth = int(np.clip(np.log2(len(points) / _POINTS_PER_BUCKET), 1, 9))
    order = fpsample.bucket_fps_kdline_sampling(points, count, depth, start % len(points))
    return order.astype(np.int64)
