"""Downsampling a cloud. Results do not depend on the order of the points."""

import math

import numpy as np
from jaxtyping import Bool, Float, Int

from phenojax.geometry.neighbours import group_means

_HALF_GRID = 2**20  # three axes of 21 bits fit one int64
_COUNT_TOLERANCE = 0.1
_SEARCH_STEPS = 8


def voxel_means(
    points: Float[np.ndarray, "points 3"], size: float
) -> tuple[Float[np.ndarray, "voxels 3"], Int[np.ndarray, " points"]]:
    """Mean of the points in each occupied voxel, and each point's voxel.

    The grid is anchored at the origin, so centre the points first.
    """
    voxel = _ranks(_voxel_keys(points, size))
    return group_means(points, voxel), voxel


def voxel_size_for(points: Float[np.ndarray, "points 3"], count: int) -> float:
    """A voxel size at which about `count` voxels are occupied, or as near as the cloud allows."""
    extent = max(float(np.abs(points).mean()), float(np.finfo(np.float32).tiny))
    size = 6 * extent / np.sqrt(count)
    for _ in range(_SEARCH_STEPS):
        ratio = voxel_count(points, size) / count
        if abs(ratio - 1) < _COUNT_TOLERANCE:
            break
        size = max(size * np.sqrt(ratio), extent * 1e-4)  # surfaces fill voxels as size^-2
    return float(size)


def voxel_count(points: Float[np.ndarray, "points 3"], size: float) -> int:
    keys = np.sort(_voxel_keys(points, size))
    return int(np.count_nonzero(keys[1:] != keys[:-1])) + 1


def voxel_grid(
    points: Float[np.ndarray, "points 3"], side: int
) -> tuple[Int[np.ndarray, " points"], Float[np.ndarray, "3"], Float[np.ndarray, "3"]]:
    """Each point's flat index among `side`³ voxels, the grid's low corner, and their size."""
    low = np.array([column.min() for column in points.T])
    extent = np.array([column.max() for column in points.T]) - low
    size = np.maximum(extent, 1e-9 * extent.max() + 1e-300) / (side - 1)
    voxel = np.zeros(len(points), np.int32)
    for column, start, step in zip(points.T, low, size, strict=True):
        voxel = voxel * side + ((column - start) / step).astype(np.int32)
    return voxel, low, size


def subsample(points: Float[np.ndarray, "points 3"], count: int) -> Bool[np.ndarray, " points"]:
    """Picks about `count` points at random, by their position, so that order does not matter."""
    keys = np.abs(points[:, 0] + np.pi * points[:, 1] + math.e * points[:, 2])
    keys *= 1e6 / (keys.max() or 1)
    return keys - np.floor(keys) < count / len(points)


def _voxel_keys(points: Float[np.ndarray, "points 3"], size: float) -> Int[np.ndarray, " points"]:
    keys, index = np.zeros(len(points), np.int64), np.empty(len(points), np.int64)
    for column in points.T:
        place = column * (1 / size)
        place += _HALF_GRID
        index[:] = place.clip(0, 2 * _HALF_GRID - 1, out=place)
        index -= index.min(initial=2 * _HALF_GRID)
        keys *= index.max(initial=0) + 1
        keys += index
    return keys


def _ranks(keys: Int[np.ndarray, " points"]) -> Int[np.ndarray, " points"]:
    """The inverse of `np.unique`. It overwrites the keys.

    Where they fit, row numbers ride in the keys' low bits, so that a plain sort does the work of an
    argsort. That saves about 5% of the CPU time of measuring a scan of a million points.
    """
    row_bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + row_bits > 63:
        return np.unique(keys, return_inverse=True)[1]
    keys <<= row_bits
    keys |= (rows := np.arange(len(keys)))
    keys.sort()
    np.bitwise_and(keys, 2**row_bits - 1, out=rows)
    keys >>= row_bits
    ranks = np.cumsum(keys[1:] != keys[:-1])
    keys[rows[:1]], keys[rows[1:]] = 0, ranks
    return keys
