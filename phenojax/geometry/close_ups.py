"""Cutting one long organ and its surroundings out of a scan, at the scan's own resolution."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from phenojax.geometry.boxes import inside_box
from phenojax.geometry.frame import principal_axes
from phenojax.geometry.outliers import far_from
from phenojax.geometry.sampling import MIN_POINTS, SAME_POINT
from phenojax.geometry.voxels import voxel_count

_MARGIN = 0.4  # of the organ's root-mean-square radius: about 5 mm around a pod
_FEWEST_ORGAN_POINTS, _FEWEST_POINTS = 20, 2 * MIN_POINTS


class CloseUp(NamedTuple):
    rows: Int[np.ndarray, " rows"]  # of the scan
    axis: Float[np.ndarray, "3"]  # along the organ, and never downwards


def close_up(
    organ: Float[np.ndarray, "organ 3"],
    points: Float[np.ndarray, "points 3"],
    downsampled: Float[np.ndarray, "downsampled 3"],
    voxel: Int[np.ndarray, " points"],
) -> CloseUp | None:
    """`organ` is a rough idea of it, as downsampled points. None where there are too few points."""
    if len(organ) < _FEWEST_ORGAN_POINTS:
        return None
    _, axes, spread = principal_axes(organ)
    margin = _MARGIN * np.linalg.norm(spread)
    low, high = organ.min(0) - margin, organ.max(0) + margin
    boxed = np.flatnonzero((low[2] <= downsampled[:, 2]) & (downsampled[:, 2] <= high[2]))
    boxed = boxed[inside_box(downsampled[boxed], (tuple(low), tuple(high)))]
    near = np.zeros(len(downsampled), bool)
    near[boxed] = ~far_from(organ, downsampled[boxed], margin)
    rows = np.flatnonzero(near[voxel])
    if voxel_count(points[rows], SAME_POINT) < _FEWEST_POINTS:
        return None
    return CloseUp(rows, np.copysign(1, axes[0, 2]) * axes[0])
