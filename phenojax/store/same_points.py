"""Finding a scan's own points again in a file that another program saved."""

import numpy as np
from jaxtyping import Float, Int

from phenojax.core.errors import InputError
from phenojax.geometry.neighbours import nearest, point_spacing

_PRINTED_PRECISION = 1e-5  # six digits, as text files and floats keep
_SLACK = 1e-3  # of the cloud's size, for coordinates that were rounded to few decimals
_TELLING_AXIS = 0.05  # an axis shows the order of the points if its error is under this share
_SAME_POINT_SPACINGS = 0.05
_FITTED_POINTS = 20_000


def rows_among(
    points: Float[np.ndarray, "points 3"], saved: Float[np.ndarray, "saved 3"]
) -> tuple[Int[np.ndarray, " points"], bool]:
    """Each point's row among the saved ones, or -1; and whether the saved ones are in place."""
    if not len(saved):
        raise InputError("it has no finite points")
    if np.array_equal(points, saved):
        return np.arange(len(points)), True
    reach = _SAME_POINT_SPACINGS * point_spacing(points)
    if len(saved) == len(points) and _follow(points, saved):
        return np.arange(len(points)), bool(np.abs(saved - points).max() <= reach)
    rounding = nearest(points, saved, 1)[0].max()
    if rounding > reach:
        raise InputError(
            "its points are not the scan's own. They were moved or rounded, or others were added. "
            "Do not move the cloud, and accept CloudCompare's offer to shift large coordinates"
        )
    gap, rows = nearest(saved, points, 1)
    return np.where(gap <= 2 * rounding, rows, -1)[:, 0], True


def _follow(points: Float[np.ndarray, "points 3"], saved: Float[np.ndarray, "points 3"]) -> bool:
    """Whether they are the same points in the same order, however turned, scaled or rounded."""
    before, after = points - points.mean(axis=0), saved - saved.mean(axis=0)
    sample = slice(None, None, max(1, len(points) // _FITTED_POINTS))
    error = np.abs(before @ np.linalg.lstsq(before[sample], after[sample])[0] - after).max(axis=0)
    size = np.ptp(after, axis=0)
    rounding = _PRINTED_PRECISION * np.abs(saved).max(axis=0) + _SLACK * size.max()
    return bool((error <= rounding).all() and (error < _TELLING_AXIS * size).any())
