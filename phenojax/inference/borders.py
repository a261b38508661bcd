"""Drawing the borders between classes through the scan's own points, not along voxels."""

import numpy as np
from jaxtyping import Int

from phenojax.geometry.neighbours import nearest
from phenojax.inference.votes import Ballot

_SURE = 0.8  # a support point with a higher probability lies well inside its class
_NEIGHBOURS = 4


def label_sources(ballot: Ballot) -> Int[np.ndarray, " points"]:
    """The support point whose labels each point takes: its own voxel's, but at a border.

    There, the probabilities are interpolated at the point itself, and the nearest support point of
    the winning class gives the labels.
    """
    points, source, probabilities = ballot.points, ballot.voxel, ballot.probabilities
    unsure = np.flatnonzero((probabilities.max(1) < _SURE)[source])
    if len(points) == len(ballot.support) or not len(unsure):
        return source
    distance, near = nearest(ballot.support, points.take(unsure, axis=0), _NEIGHBOURS)
    weights = (1 / (distance + 1e-9)).astype(np.float32)
    around = probabilities[near]
    agrees = around.argmax(2) == np.einsum("pk,pkc->pc", weights, around).argmax(1)[:, None]
    source = source.copy()
    source[unsure] = near[np.arange(len(near)), agrees.argmax(1)]
    return source
