"""Coordinates that an export rounded too coarsely for the plant.

Single floats far from the origin, a coarse LAS scale and too few decimals all leave the values of
an axis on a grid, so the points show it whatever formats they have passed through since.
"""

import numpy as np
from jaxtyping import Bool, Float

from phenojax.geometry.sampling import MIN_POINTS

# Along the diagonal of the plant's box. That is 200 steps if all three axes are rounded alike, and
# fewer if one is, as a depth camera's depth.
_FEWEST_CELLS = 115
_SAMPLE = 4096
_SAME_STEP = 0.1  # a grid of decimals is a little uneven once it is stored as floats


def has_coarse_coordinates(
    points: Float[np.ndarray, "points 3"], plant: Bool[np.ndarray, " points"]
) -> bool:
    """`points` are the file's own, before any turning. They need no unit."""
    rows = np.flatnonzero(plant)
    if len(rows) < MIN_POINTS:
        return False
    if len(rows) > _SAMPLE:  # at random: every nth point of a scanner's raster is a coarser raster
        rows = rows[np.random.default_rng(0).integers(len(rows), size=_SAMPLE)]
    sample = points[rows]
    size = np.linalg.norm(np.diff(np.quantile(sample, [0.005, 0.995], axis=0), axis=0))
    steps = np.array([_grid_step(values) for values in sample.T])
    is_coarse = 0 < size < _FEWEST_CELLS * np.linalg.norm(steps)
    return bool(is_coarse and not _is_height_map(sample, steps > steps.max() / 2))


def _grid_step(values: Float[np.ndarray, " points"]) -> float:
    """The step of the grid that the values lie on, or 0 if they lie on none."""
    gaps = np.diff(np.unique(values))
    if not len(gaps):  # either the scan is flat, or one step of a single float holds all of it
        with np.errstate(over="ignore"):
            single = np.float32(abs(values[0]))
        return float(np.spacing(single)) if single == abs(values[0]) else 0.0
    step = float(np.quantile(gaps, 0.5, method="lower"))
    return step if np.isclose(gaps, step, rtol=_SAME_STEP, atol=0).mean() >= 0.5 else 0.0


def _is_height_map(points: Float[np.ndarray, "points 3"], on_grid: Bool[np.ndarray, "3"]) -> bool:
    """A height map was sampled once in each cell. Rounding puts several points in a cell."""
    if on_grid.sum() != 2:
        return False
    return len(np.unique(points[:, on_grid], axis=0)) == len(np.unique(points, axis=0))
