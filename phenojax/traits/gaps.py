"""Whether the labels leave out a part of the scan that could hold organs."""

import numpy as np
from jaxtyping import Bool, Float

from phenojax.geometry.neighbours import nearest, point_spacing
from phenojax.geometry.outliers import far_from
from phenojax.geometry.voxels import subsample

_SAMPLE = 50_000
_APART = 3  # in point spacings
_NOTABLE_SHARE = 0.005  # of the plant


def has_unlabelled_part(
    points: Float[np.ndarray, "points 3"], labelled: Bool[np.ndarray, " points"], plant_size: int
) -> bool:
    """Scattered points do not count, and neither do outliers: they hide nothing."""
    if np.count_nonzero(~labelled) < _NOTABLE_SHARE * plant_size:
        return False
    rows = subsample(points, _SAMPLE)
    sample, known = points[rows], labelled[rows]
    if known.all() or not known.any():
        return not known.any()
    reach, unknown = _APART * point_spacing(sample), sample[~known]
    apart = far_from(sample[known], unknown, reach)
    on_a_surface = nearest(unknown, unknown, 5)[0][:, -1] < reach
    return bool(
        (apart & on_a_surface).sum() / len(sample) > _NOTABLE_SHARE * plant_size / len(points)
    )
