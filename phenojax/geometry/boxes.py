"""Crop boxes."""

import numpy as np
from jaxtyping import Bool, Float

from phenojax.core.cloud import Box


def inside_box(
    points: Float[np.ndarray, "points 3"], box: Box | None
) -> Bool[np.ndarray, " points"]:
    """Without a box, all points are inside."""
    inside = np.ones(len(points), bool)
    for values, low, high in zip(points.T, *box, strict=True) if box else ():
        inside &= (values >= low) & (values <= high)
    return inside
