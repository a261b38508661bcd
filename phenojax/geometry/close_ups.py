"""Cutting one long organ and its surroundings out of a scan, at the scan's own resolution."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csr_array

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


class CloseUps:
    """Indexes a scan once, so that a close-up costs no pass over all its points."""

    def __init__(
        self,
        points: Float[np.ndarray, "points 3"],
        downsampled: Float[np.ndarray, "downsampled 3"],
        voxel: Int[np.ndarray, " points"],
    ) -> None:
        self.points, self.downsampled = points, downsampled
        self._heights = downsampled[:, 2].copy()
        self._members = csr_array((np.ones(len(voxel), bool), (voxel, np.arange(len(voxel)))))

    def around(self, organ: Float[np.ndarray, "organ 3"]) -> CloseUp | None:
        """`organ` is a rough idea of it, as downsampled points. None if the points are too few."""
        if len(organ) < _FEWEST_ORGAN_POINTS:
            return None
        _, axes, spread = principal_axes(organ)
        margin = _MARGIN * np.linalg.norm(spread)
        low, high = organ.min(0) - margin, organ.max(0) + margin
        boxed = np.flatnonzero((low[2] <= self._heights) & (self._heights <= high[2]))
        boxed = boxed[inside_box(self.downsampled.take(boxed, axis=0), (tuple(low), tuple(high)))]
        near = boxed[~far_from(organ, self.downsampled[boxed], margin)]
        rows = np.sort(self._members[near].indices)
        if voxel_count(self.points.take(rows, axis=0), SAME_POINT) < _FEWEST_POINTS:
            return None
        return CloseUp(rows, np.copysign(1, axes[0, 2]) * axes[0])
