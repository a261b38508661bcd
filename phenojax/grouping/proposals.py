"""PointGroup's clustering: proposals from original and shifted points, then the best of them."""

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csr_array

from phenojax.geometry.neighbours import components, nearest, point_spacing

MAX_PROPOSALS = 256  # from each of the two clusterings; the smallest beyond it are dropped
MIN_POINTS = 5
_LINKS = 10
_RADIUS, _SHIFTED_RADIUS = 1.5, 0.5  # in point spacings
_MIN_SCORE, _MAX_OVERLAP = 0.09, 0.3


def propose(
    points: Float[np.ndarray, "points 3"],
    shifted: Float[np.ndarray, "points 3"],
    classes: Int[np.ndarray, " points"],
) -> Int[np.ndarray, "2 points"]:
    """Each point's proposal in each clustering, from 1. Points of a negative class are in none."""
    proposals = np.zeros((2, len(points)), np.int32)
    members = np.flatnonzero(classes >= 0)
    if len(members) < MIN_POINTS or not np.isfinite(shifted[members]).all():
        return proposals
    spacing = point_spacing(points[members], probes=256) or 1.0
    for row, (places, radius) in enumerate([(points, _RADIUS), (shifted, _SHIFTED_RADIUS)]):
        # Classes lie far apart on a fourth axis, so one search serves them all.
        spread = np.column_stack([places[members] / spacing, 1000.0 * classes[members]])
        distance, index = nearest(spread, spread, _LINKS)
        first, slot = np.nonzero(distance < radius)
        cluster = components(len(members), first, index[first, slot])
        size = np.bincount(cluster)
        number = np.argsort(np.argsort(-size, kind="stable")) + 1
        proposals[row, members] = np.where(
            (size >= MIN_POINTS) & (number < MAX_PROPOSALS), number, 0
        )[cluster]
    return proposals


def suppress(
    proposals: Int[np.ndarray, "clusterings points"],
    scores: Float[np.ndarray, "clusterings proposals"],
) -> tuple[Int[np.ndarray, " points"], Float[np.ndarray, " organs+1"]]:
    """Non-maximum suppression: each point's organ, from 1, and each organ's score.

    A point belongs to the best proposal that holds it.
    """
    clustering, point = np.nonzero(proposals)
    number = clustering * scores.shape[1] + proposals[clustering, point]
    holds = csr_array((np.ones(len(point)), (number, point)), (scores.size, proposals.shape[1]))
    organ, kept = np.zeros(proposals.shape[1], np.int32), [0.0]
    sizes = [0]
    for best in np.argsort(-scores.ravel(), kind="stable"):
        members = holds.indices[holds.indptr[best] : holds.indptr[best + 1]]
        if not len(members) or scores.flat[best] <= _MIN_SCORE:
            continue
        shared = np.bincount(organ[members], minlength=len(sizes))
        overlap = (shared / (np.array(sizes) + len(members) - shared + 1e-9))[1:]
        # What is left of a proposal that mostly lies in better ones is no organ of its own.
        if overlap.max(initial=0) <= _MAX_OVERLAP and shared[0] >= max(
            MIN_POINTS, len(members) / 2
        ):
            organ[members[organ[members] == 0]] = len(kept)
            kept.append(scores.flat[best])
            sizes.append(shared[0])
    return organ, np.array(kept)
