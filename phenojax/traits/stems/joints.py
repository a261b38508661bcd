"""Where an axis of the skeleton stops being a shoot and runs on as a petiole or a side shoot."""

import numpy as np
from jaxtyping import Bool, Float
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter1d

from phenojax.geometry.polylines import turns
from phenojax.traits.stems.attachments import Attachments
from phenojax.traits.stems.axes import Axis
from phenojax.traits.stems.tree import StemTree

_SPAN_RINGS = 6
_JOINT_TURN = np.radians(24)
_JOINT_THINNING = 0.6  # log of the ratio of radii
_STUB = 0.015  # of the plant's size: the shortest side axis that is more than noise
_LONG_SIDE = 0.04
_SHORTEST_PETIOLE = 5  # rings
_KNOT = 0.3  # a ring this much thicker than its neighbours, as a log, has something on it


def find_joint(tree: StemTree, axis: Axis) -> int | None:
    """The ring at which the stalk that ends this axis begins, if the axis shows one.

    A stalk is smooth, so this is where the axis turns and thins most, above its last fork. Half as
    much is enough where something else is attached there too.
    """
    if len(axis.rings) < 2 * _SPAN_RINGS:
        return None
    strength, knots = _joint_signs(tree, axis)
    knots[_forks(tree, axis, _STUB)] = True
    is_joint = strength > np.where(maximum_filter1d(knots, 3), 0.55, 1.1)
    is_joint[:3] = is_joint[-_SPAN_RINGS:] = False  # the chords are too short there
    # A petiole may touch another, so a fork without a turn sends the search to the one below.
    for fork in sorted({0, *_forks(tree, axis, _LONG_SIDE)}, reverse=True):
        first = max(fork - _SPAN_RINGS // 2, 0)
        if is_joint[first:].any():
            return first + int(np.argmax((strength * is_joint)[first:]))
    return None


def may_end_in_petiole(tree: StemTree, axis: Axis, attachments: Attachments) -> bool:
    """Its tip is at a leaf, or it ends in a long, plain run on a plant with petioles."""
    plain = len(axis.rings) - max(_forks(tree, axis, _STUB), default=0)
    return bool(
        attachments.ends_in_leaf[axis.rings[-1]]
        or (attachments.has_petioles and plain > 2 * _SPAN_RINGS)
    )


def petiole_runs(
    tree: StemTree, main: Axis, attachments: Attachments, joint: int | None
) -> list[list[int]]:
    """Rings that are surely not main stem: the plain runs that end in a leaf."""
    petioles = []
    for axis in main.family():
        if may_end_in_petiole(tree, axis, attachments) and (axis is not main or joint is not None):
            start = max(_forks(tree, axis, _STUB), default=0) if axis is not main else joint or 0
            if len(axis.rings) - start > _SHORTEST_PETIOLE:
                run = np.array(axis.rings[start + 2 :])
                # Its first rings may still hold the stem, which makes them thicker.
                petioles.append(run[tree.radii[run] < 1.25 * np.median(tree.radii[run])].tolist())
    return petioles


def side_shoot_start(tree: StemTree, main: Axis) -> int | None:
    """A fork near the top where the path left a short apex for a longer, thinner side shoot."""
    strength = maximum_filter1d(_joint_signs(tree, main)[0], 3)
    near_top = (fork for fork in _forks(tree, main, _STUB) if fork > 0.7 * len(main.rings))
    return min((fork for fork in near_top if strength[fork] > 1.6), default=None)


def _forks(tree: StemTree, axis: Axis, min_reach: float) -> list[int]:
    return [side.fork for side in axis.sides if tree.reach[side.rings[0]] > min_reach]


def _joint_signs(
    tree: StemTree, axis: Axis
) -> tuple[Float[np.ndarray, " rings"], Bool[np.ndarray, " rings"]]:
    """How sharply the axis turns and thins at each ring, and whether the ring is a knot."""
    # The added constant keeps the noise of a barely resolved stalk from looking like a change.
    centres, radii = tree.centres[axis.rings], np.log(tree.radii[axis.rings] + tree.step / 8)
    # Forks only ever thicken a ring, so a low quantile is the axis's own radius.
    padded = np.pad(radii, _SPAN_RINGS + 1, "reflect")
    typical = np.quantile(sliding_window_view(padded, _SPAN_RINGS), 0.3, axis=1)
    below, above = typical[: len(radii)], typical[-len(radii) :]
    strength = turns(centres, _SPAN_RINGS, skip=1) / _JOINT_TURN
    strength += np.maximum(below - above, 0) / _JOINT_THINNING
    return strength, radii > np.minimum(below, above) + _KNOT
