"""Redrawing each pod from a close-up, since its stalk is shorter than a sample's point spacing."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from phenojax.core.classes import BACKGROUND, POD
from phenojax.core.labels import Labels
from phenojax.geometry.close_ups import CloseUps
from phenojax.geometry.frame import Frame, principal_axes
from phenojax.geometry.neighbours import group_means
from phenojax.inference.ensemble import Ensemble, interpolated

_STALK_ODDS = 0.1  # a length is taken to the neck's last point, so a doubtful one goes to the pod
_LEAST_KEPT = 0.4  # a close-up that disowns more of a pod does not show what it was trained on
_CONTESTED, _WHOLE = 0.4, 0.85  # shares of another pod: to try the two as one, and to join them
_LONGER, _STOUTER = 1.08, 1.35  # two halves together, over the larger: at least, and at most
_GROWN = 0.03  # a pod that gains this share may go on beyond its close-up, and gets another
_SECOND_POD = 0.25  # of a pod's points: if so many are another's, and none takes them, they are one
_ROUNDS = 3
_INSIDE = 0.97  # a voxel with a lower probability may have a border running through it

# Its three classes are no pod, the pod in the middle, and any other pod.
PredictCloseUp = Callable[[Float[np.ndarray, "points 3"]], Ensemble]


class _Look(NamedTuple):
    rows: Int[np.ndarray, " rows"]
    any_pod: Float[np.ndarray, " rows"]  # a probability
    bare: Bool[np.ndarray, " rows"]  # taken for no pod
    own: Float[np.ndarray, " rows"]  # the claim of the pod in the middle, from 0 to 1

    def shares(self, pods: Int[np.ndarray, " points"]) -> Float[np.ndarray, " pods"]:
        """How much it claims of what it shows of each pod."""
        return group_means(self.own[:, None], pods[self.rows])[:, 0]


def redrawn_pods(
    labels: Labels, ensemble: Ensemble, class_ids: Sequence[int], predict: PredictCloseUp
) -> Labels:
    """Each point goes to the pod that is surest of it. A pod of few points stays as it is.

    `class_ids` are those of the ensemble's probabilities.
    """
    others = ensemble.probabilities + np.isin(class_ids, (POD, BACKGROUND), invert=True)
    otherwise = np.array(class_ids)[others.argmax(1)][ensemble.voxel]
    pods = labels.instances * (labels.classes == POD)
    pending = np.unique(pods[pods > 0])
    if not len(pending):
        return labels
    look_at = partial(
        _look, CloseUps(ensemble.points, ensemble.downsampled, ensemble.voxel), predict
    )
    for round_ in range(_ROUNDS):
        before, looks = _looks(pods, pending, ensemble, look_at)
        labels = _redrawn(labels, before, looks, otherwise)
        if round_ < _ROUNDS - 1:  # a new pod needs a close-up of its own
            labels = _with_second_pods(labels, before)
        pods = labels.instances * (labels.classes == POD)
        sizes = np.bincount(pods)
        gains = np.bincount(pods[pods != before], minlength=len(sizes))
        pending = 1 + np.flatnonzero((gains > _GROWN * sizes)[1:])
        if not len(pending):
            break
    return labels


def _looks(
    pods: Int[np.ndarray, " points"],
    chosen: Int[np.ndarray, " chosen"],
    ensemble: Ensemble,
    look_at: Callable[[Bool[np.ndarray, " downsampled"]], _Look | None],
) -> tuple[Int[np.ndarray, " points"], dict[int, _Look]]:
    """The pods, with the halves of a split one joined, and the close-ups of those chosen."""
    coarse = np.zeros(len(ensemble.downsampled), pods.dtype)
    np.maximum.at(coarse, ensemble.voxel, pods)
    looks, sizes = {}, np.bincount(pods)
    for pod in chosen.tolist():
        look = look_at(coarse == pod)
        if look and look.shares(pods)[pod] >= _LEAST_KEPT:
            looks[pod] = look
    for pod in sorted(looks, key=lambda pod: -sizes[pod]):
        if pod not in looks:  # it has been joined to a larger one
            continue
        for other in set(np.flatnonzero(looks[pod].shares(pods) > _CONTESTED)) - {0, pod}:
            if not _in_line(
                *(ensemble.points.compress(pods == each, axis=0) for each in (pod, other))
            ):
                continue
            both = look_at((coarse == pod) | (coarse == other))
            if both and both.shares(pods)[[pod, other]].min() >= _WHOLE:
                pods, coarse = (np.where(each == other, pod, each) for each in (pods, coarse))
                looks[pod] = both
                looks.pop(other, None)
    return pods, looks


def _in_line(first: Float[np.ndarray, "first 3"], second: Float[np.ndarray, "second 3"]) -> bool:
    parts = (first, second, np.concatenate([first, second]))
    spreads = np.array([principal_axes(each)[2] for each in parts])
    length, girth = spreads[:, 0], np.hypot(spreads[:, 1], spreads[:, 2])
    return bool(length[2] > _LONGER * length[:2].max() and girth[2] < _STOUTER * girth[:2].max())


def _look(
    close_ups: CloseUps, predict: PredictCloseUp, pod: Bool[np.ndarray, " downsampled"]
) -> _Look | None:
    if not (seen := close_ups.around(close_ups.downsampled.compress(pod, axis=0))):
        return None
    points = close_ups.points.take(seen.rows, axis=0)
    close = predict(Frame.around(points, seen.axis).to_upright(points))
    chances = close.probabilities[close.voxel]
    if (border := (close.probabilities.max(1) < _INSIDE)[close.voxel]).any():
        chances[border] = interpolated(close.downsampled, close.probabilities, close.points[border])
    no_pod, own, neighbour = chances.T
    any_pod, stalk = own + neighbour, _STALK_ODDS * no_pod
    return _Look(seen.rows, any_pod, stalk > any_pod, own / (any_pod + stalk))


def _redrawn(
    labels: Labels,
    pods: Int[np.ndarray, " points"],
    looks: dict[int, _Look],
    otherwise: Int[np.ndarray, " points"],
) -> Labels:
    """`otherwise` is each point's class if it is of no pod."""
    assert labels.confidence is not None
    classes, confidence = labels.classes.copy(), labels.confidence.copy()
    instances, claim = np.where(pods > 0, pods, labels.instances), np.where(pods > 0, 1.0, 0.5)
    for pod, (rows, any_pod, bare, _) in looks.items():
        held = pods[rows] == pod
        claim[rows[held]], instances[rows[held]] = 0.5, 0
        lost = rows[held & bare]
        classes[lost], confidence[lost] = otherwise[lost], 1 - any_pod[held & bare]
    for pod, (rows, any_pod, _, own) in looks.items():
        won = own > claim[rows]
        claim[rows[won]], confidence[rows[won]] = own[won], np.minimum(any_pod[won], 1)
        classes[rows[won]], instances[rows[won]] = POD, pod
    return labels._replace(classes=classes, instances=instances, confidence=confidence)


def _with_second_pods(labels: Labels, before: Int[np.ndarray, " points"]) -> Labels:
    """Where two pods were taken for one, a close-up keeps one and leaves the other over."""
    assert labels.scores is not None
    left = before * ((labels.classes == POD) & (labels.instances == 0))
    sizes = np.bincount(before)
    split = 1 + np.flatnonzero((np.bincount(left, None, len(sizes)) > _SECOND_POD * sizes)[1:])
    new = np.zeros(len(sizes), labels.instances.dtype)
    new[split] = len(labels.scores) + np.arange(len(split))
    scores = np.append(labels.scores, labels.scores[split])
    return labels._replace(instances=labels.instances + new[left], scores=scores)
