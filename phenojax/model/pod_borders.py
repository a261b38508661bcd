"""Redrawing each pod from a close-up, since its stalk is shorter than a sample's point spacing."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from phenojax.geometry.axes import principal_axes
from phenojax.geometry.close_ups import close_up
from phenojax.geometry.frame import Frame
from phenojax.geometry.sampling import MIN_POINTS
from phenojax.io.classes import POD, STEM
from phenojax.io.labels import Labels
from phenojax.model.votes import Ballot

# A length is taken to the last point of the neck, so a doubtful point there goes to the pod.
_ODDS = np.array([0.1, 1, 1])  # of stem, the pod in the middle, and a neighbouring pod
_LEAST_KEPT = 0.5  # a close-up that disowns more of a pod does not show what it was trained on
_CONTESTED, _WHOLE = 0.4, 0.85  # shares of another pod: to try the two as one, and to join them
_GROWN = 0.03  # a pod that gains this share may go on beyond its close-up, and gets another
_ROUNDS = 3
_LONGER, _STOUTER = 1.08, 1.35

Vote = Callable[[Float[np.ndarray, "points 3"]], Ballot]


class _Look(NamedTuple):
    rows: Int[np.ndarray, " rows"]
    stem: Float[np.ndarray, " rows"]  # the probability that a point is of no pod
    own: Float[np.ndarray, " rows"]  # and that it is of the pod in the middle

    def shares(self, pods: Int[np.ndarray, " points"]) -> Float[np.ndarray, " pods"]:
        """How much it claims of what it shows of each pod."""
        shown, count = pods[self.rows], pods.max() + 1
        return np.bincount(shown, self.own, count) / np.maximum(np.bincount(shown, None, count), 1)


def redrawn_pods(labels: Labels, ballot: Ballot, vote: Vote) -> Labels:
    """Each point goes to the pod that is surest of it. A pod of few points stays as it is."""
    pods = labels.instances * (labels.classes == POD)
    pending = np.unique(pods[pods > 0])
    for _ in range(_ROUNDS):
        if not len(pending):
            break
        pods, looks = _looks(pods, pending, ballot, vote)
        labels = _redrawn(labels, pods, looks)
        before, pods = pods, labels.instances * (labels.classes == POD)
        sizes = np.bincount(pods)
        gains = np.bincount(pods[pods != before], minlength=len(sizes))
        pending = 1 + np.flatnonzero((gains > _GROWN * sizes)[1:])
    return labels


def _looks(
    pods: Int[np.ndarray, " points"], chosen: Int[np.ndarray, " chosen"], ballot: Ballot, vote: Vote
) -> tuple[Int[np.ndarray, " points"], dict[int, _Look]]:
    """The pods, with the halves of a split one joined, and the close-ups of those chosen."""
    coarse = np.zeros(len(ballot.support), pods.dtype)
    np.maximum.at(coarse, ballot.voxel, pods)
    looks, sizes = {}, np.bincount(coarse, minlength=pods.max() + 1)
    for pod in chosen[sizes[chosen] >= MIN_POINTS].tolist():
        look = _look(coarse == pod, ballot, vote)
        if look.shares(pods)[pod] >= _LEAST_KEPT:
            looks[pod] = look
    for pod in sorted(looks, key=lambda pod: -sizes[pod]):
        contested = np.flatnonzero(looks[pod].shares(pods) > _CONTESTED) if pod in looks else []
        for other in set(contested) - {0, pod}:
            if not _in_line(*(ballot.points[pods == each] for each in (pod, other))):
                continue
            both = _look((coarse == pod) | (coarse == other), ballot, vote)
            if both.shares(pods)[[pod, other]].min() >= _WHOLE:
                pods, coarse = (np.where(each == other, pod, each) for each in (pods, coarse))
                looks[pod] = both
                looks.pop(other, None)
    return pods, looks


def _in_line(first: Float[np.ndarray, "first 3"], second: Float[np.ndarray, "second 3"]) -> bool:
    """Two halves of a pod are together longer than either, and hardly stouter."""
    parts = (first, second, np.concatenate([first, second]))
    spreads = np.array([principal_axes(each)[2] for each in parts])
    length, girth = spreads[:, 0], np.hypot(spreads[:, 1], spreads[:, 2])
    return bool(length[2] > _LONGER * length[:2].max() and girth[2] < _STOUTER * girth[:2].max())


def _look(pod: Bool[np.ndarray, " support"], ballot: Ballot, vote: Vote) -> _Look:
    rows, axis = close_up(ballot.support[pod], ballot.support, ballot.voxel)
    points = ballot.points[rows]
    close = vote(Frame.around(points, axis).to_upright(points))
    odds = close.probabilities[close.voxel] * _ODDS
    stem, own, _ = odds.T / odds.sum(1)
    return _Look(rows, stem, own)


def _redrawn(labels: Labels, pods: Int[np.ndarray, " points"], looks: dict[int, _Look]) -> Labels:
    assert labels.confidence is not None
    classes, confidence = labels.classes.copy(), labels.confidence.copy()
    instances, claim = np.where(pods > 0, pods, labels.instances), np.where(pods > 0, 1.0, 0.5)
    for pod, (rows, stem, _) in looks.items():
        held = pods[rows] == pod
        claim[rows[held]], instances[rows[held]] = 0.5, 0
        bare = held & (stem > 0.5)
        classes[rows[bare]], confidence[rows[bare]] = STEM, stem[bare]
    for pod, (rows, stem, own) in looks.items():
        won = own > claim[rows]
        claim[rows[won]], confidence[rows[won]] = own[won], 1 - stem[won]
        classes[rows[won]], instances[rows[won]] = POD, pod
    return labels._replace(classes=classes, instances=instances, confidence=confidence)
