"""A coarse, dense grid over a cloud, for picking out regions without sorting or searching."""

import numpy as np
from jaxtyping import Float, Int


def grid_cells(
    points: Float[np.ndarray, "points 3"], side: int
) -> tuple[Int[np.ndarray, " points"], Float[np.ndarray, "3"], Float[np.ndarray, "3"]]:
    """Each point's flat index among `side`³ cells, the grid's low corner, and a cell's size."""
    low = np.array([column.min() for column in points.T])
    extent = np.array([column.max() for column in points.T]) - low
    size = np.maximum(extent, 1e-9 * extent.max() + 1e-300) / (side - 1)
    cell = np.zeros(len(points), np.int32)
    for column, start, step in zip(points.T, low, size, strict=True):
        cell = cell * side + ((column - start) / step).astype(np.int32)
    return cell, low, size
