"""The one pass over all of a scan's points; the rest of the work is done on its result."""

import numpy as np
from jaxtyping import Float, Int

from phenojax.geometry.neighbours import group_means
from phenojax.geometry.voxels import voxel_means

_BLOCK = 2**15  # points; their temporary arrays stay in the cache


def to_grains(
    points: Float[np.ndarray, "points 3"], size: float
) -> tuple[Float[np.ndarray, "grains 3"], Int[np.ndarray, " points"]]:
    """`voxel_means` for millions of points.

    Each point's row number rides in the low bits of its voxel's key, so that a plain sort does
    the work of an argsort in a fraction of the time.
    """
    low, high = (np.floor(end(points, axis=0) / size) for end in (np.min, np.max))
    counts = high - low + 1
    row_bits = len(points).bit_length()
    if counts.prod() >= 2 ** min(62 - row_bits, 52):
        return voxel_means(points, size)
    strides = np.array([counts[1] * counts[2], counts[2], 1])
    keys = np.arange(len(points))
    for start in range(0, len(points), _BLOCK):
        cells = np.floor(points[start : start + _BLOCK] / size) - low
        keys[start : start + _BLOCK] |= (cells @ strides).astype(np.int64) << row_bits
    keys.sort()
    grain = np.empty(len(points), np.intp)
    last_key, last_grain = -1, -1
    for start in range(0, len(points), _BLOCK):
        block = keys[start : start + _BLOCK]
        voxels = block >> row_bits
        numbers = last_grain + np.cumsum(np.diff(voxels, prepend=last_key) > 0)
        grain[block & (2**row_bits - 1)] = numbers
        last_key, last_grain = voxels[-1], numbers[-1]
    return group_means(points, grain), grain
