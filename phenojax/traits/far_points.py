"""Clumps that are labelled as plant, but float far from it."""

import numpy as np
from jaxtyping import Bool, Float

from phenojax.geometry.downsampled import clusters
from phenojax.geometry.neighbours import nearest

_NEAR, _FAR = 0.1, 0.3  # of the plant's size
_GAP_PER_OWN_SIZE = 2.0  # an organ whose stalk the scan missed lies nearer than this
_LARGEST_SHARE = 0.05  # of the plant's points
_FEWEST_POINTS = 100


def far_points(
    points: Float[np.ndarray, "points 3"], sample: Float[np.ndarray, "sample 3"]
) -> Bool[np.ndarray, " points"]:
    """Which points lie in such a clump. They are sought in `sample`, a random part of the plant."""
    far = np.zeros(len(points), bool)
    if len(sample) < _FEWEST_POINTS:
        return far
    # Unlike the extent, this is about the plant's length however far the clumps lie.
    reach = np.linalg.norm(sample - np.median(sample, axis=0), axis=1)
    size = 2 * float(np.quantile(reach, 1 - 2 * _LARGEST_SHARE))
    if not size:
        return far
    piece = clusters(sample, _NEAR * size)
    joined = (np.bincount(piece) >= _LARGEST_SHARE * len(sample))[piece]
    if joined.all() or not joined.any():
        return far
    # Outwards from the body, since the pieces of a thinly scanned stem lead from one to the next.
    while not joined.all():
        loose = np.flatnonzero(~joined)
        gaps = nearest(sample[joined], sample[loose], 1)[0][:, 0]
        before = len(loose)
        for number in np.unique(piece[loose[gaps < _FAR * size]]):
            own = piece[loose] == number
            own_size = np.linalg.norm(np.ptp(sample[loose[own]], axis=0))
            joined[loose[own]] = gaps[own].min() < _GAP_PER_OWN_SIZE * own_size
        if np.count_nonzero(~joined) == before:
            # Searching the whole sample for every point would take several times as long.
            far = nearest(sample[~joined], points, 1, _NEAR * size)[0][:, 0] < np.inf
            far[far] = ~joined[nearest(sample, points[far], 1)[1][:, 0]]
            break
    return far
