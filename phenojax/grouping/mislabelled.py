"""Telling a small organ from a mislabelled part of another organ.

Size cannot tell, since a plant may have no true organ of the class to compare with. But an organ
meets other classes only at its stalk, while such a part runs on into them all round.
A bud that is tucked in among leaves touches them too, but is round, which few such parts are.
"""

import numpy as np
from jaxtyping import Bool, Float, Int

from phenojax.geometry.frame import principal_axes
from phenojax.geometry.neighbours import nearest
from phenojax.geometry.voxels import voxel_grid

# A larger share of the scan is a true organ. In a dense scan, searching around those would be slow.
_SCAN_SIZES, _LARGEST_SHARES = (50_000, 200_000), (0.003, 0.001)
_NEIGHBOURS = 6
# The longest border, in points per square root of its size, that a flat and a round group may have.
_BORDERS = (1.3, 4.0)
_ROUNDNESS = (0.2, 0.45)
_GRID = 48
_SEARCHED_WHOLE = 50_000


def find_mislabelled(
    points: Float[np.ndarray, "points 3"],
    classes: Int[np.ndarray, " points"],
    groups: Int[np.ndarray, " points"],
) -> Bool[np.ndarray, " groups"]:
    """Which groups, numbered from 1, are mislabelled parts of other organs."""
    sizes = np.bincount(groups)
    small = sizes < np.interp(len(points), _SCAN_SIZES, _LARGEST_SHARES) * len(points)
    small[0] = False
    rows = np.flatnonzero(small[groups])
    if not len(rows):
        return np.zeros(len(sizes), bool)
    around = np.arange(len(points))
    if len(points) > _SEARCHED_WHOLE:
        voxel = voxel_grid(points, _GRID)[0]
        around = np.flatnonzero(np.bincount(voxel[rows], minlength=_GRID**3).astype(bool)[voxel])
    neighbours = around[nearest(points[around], points[rows], _NEIGHBOURS + 1)[1]]
    on_border = (classes[neighbours] != classes[rows, None]).any(axis=1)
    border = np.bincount(groups[rows], on_border, len(sizes)) / np.sqrt(sizes.clip(1))
    wrong = border > _BORDERS[0]
    for group in np.flatnonzero(wrong):
        spread = principal_axes(points[rows[groups[rows] == group]])[2]
        wrong[group] = border[group] > np.interp(spread[2] / (spread[0] or 1), _ROUNDNESS, _BORDERS)
    return wrong
