"""Redrawing each pod from a close-up, since its stalk is shorter than a sample's point spacing."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from phenojax.geometry.close_ups import close_up
from phenojax.geometry.frame import Frame
from phenojax.geometry.sampling import MIN_POINTS
from phenojax.io.classes import POD, STEM
from phenojax.io.labels import Labels
from phenojax.model.votes import Ballot

_LEAST_KEPT = 0.5  # a close-up that disowns more of a pod does not show what it was trained on

Vote = Callable[[Float[np.ndarray, "points 3"]], Ballot]


class _Look(NamedTuple):
    pod: int
    rows: Int[np.ndarray, " rows"]
    stem: Float[np.ndarray, " rows"]  # the probability that a point is of no pod
    own: Float[np.ndarray, " rows"]  # and that it is of this one


def redrawn_pods(labels: Labels, ballot: Ballot, vote: Vote) -> Labels:
    """Each point goes to the pod that is surest of it. A pod of few points stays as it is."""
    assert labels.confidence is not None
    pods = labels.instances * (labels.classes == POD)
    if not (looks := list(_looks(pods, ballot, vote))):
        return labels
    classes, instances, confidence = map(
        np.copy, (labels.classes, labels.instances, labels.confidence)
    )
    claim = np.where(pods > 0, 1.0, 0.5)
    for pod, rows, stem, _ in looks:
        held = pods[rows] == pod
        claim[rows[held]], instances[rows[held]] = 0.5, 0
        bare = held & (stem > 0.5)
        classes[rows[bare]], confidence[rows[bare]] = STEM, stem[bare]
    for pod, rows, stem, own in looks:
        won = own > claim[rows]
        claim[rows[won]], confidence[rows[won]] = own[won], 1 - stem[won]
        classes[rows[won]], instances[rows[won]] = POD, pod
    return labels._replace(classes=classes, instances=instances, confidence=confidence)


def _looks(pods: Int[np.ndarray, " points"], ballot: Ballot, vote: Vote) -> Iterator[_Look]:
    in_pods = np.flatnonzero(pods)
    support_pods = np.zeros(len(ballot.support), int)
    np.maximum.at(support_pods, ballot.voxel[in_pods], pods[in_pods])
    for pod in 1 + np.flatnonzero(np.bincount(support_pods)[1:] >= MIN_POINTS):
        rows, axis = close_up(ballot.support[support_pods == pod], ballot.support, ballot.voxel)
        points = ballot.points[rows]
        close = vote(Frame.around(points, axis).to_upright(points))
        stem, own, _ = close.probabilities[close.voxel].T
        if np.mean(own[pods[rows] == pod] > 0.5) >= _LEAST_KEPT:
            yield _Look(int(pod), rows, stem, own)
