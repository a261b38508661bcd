"""Picking out regions and samples of a large cloud without sorting or searching."""

import math

import numpy as np
from jaxtyping import Bool, Float, Int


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


def lottery(points: Float[np.ndarray, "points 3"], count: int) -> Bool[np.ndarray, " points"]:
    """Picks about `count` points at random, by their position, so that order does not matter."""
    lots = np.abs(points[:, 0] + np.pi * points[:, 1] + math.e * points[:, 2])
    lots *= 1e6 / (lots.max() or 1)
    return lots - np.floor(lots) < count / len(points)
