"""Which side axes are branches, and not stubs, petioles or fruit stalks."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Int

from phenojax.geometry.neighbours import nearest
from phenojax.geometry.polylines import arc_lengths, turns
from phenojax.traits.stems.attachments import Attachments
from phenojax.traits.stems.axes import Axis
from phenojax.traits.stems.forks import Fork
from phenojax.traits.stems.joints import find_joint
from phenojax.traits.stems.sample import StemSample
from phenojax.traits.stems.tree import StemTree

# Shares of the plant's size.
_MIN_LENGTH = 0.05
_MIN_BARREN_LENGTH = 0.07  # among fruits, anything shorter that bears nothing is a leaf's stub
_MIN_CLEARANCE = 0.02
_AXIL = 0.05  # what starts this near to a junction belongs to the parent's node
_MAX_POD_LENGTH = 0.14

_LEAFLET_SPREAD = 0.45  # of the petiole's length: one leaf's leaflets start within it
_KNEE = np.radians(30)  # a stalk is a smooth arc; a sharper bend is a node


@dataclass(frozen=True)
class _Load:
    """Where a side axis and its own sides bear leaves and fruits, beyond its axil."""

    leaves: Float[np.ndarray, "leaves 3"]
    fruits: Float[np.ndarray, "fruits 3"]
    stalked_fruits: int  # on a stalk that leaves the axis


def select_branches(
    sample: StemSample,
    tree: StemTree,
    main: Axis,
    forks: dict[Axis, Fork],
    attachments: Attachments,
) -> list[Fork]:
    """The branches of every order, each after the one it grows from."""
    shoots, branches = {main}, []
    for axis, fork in forks.items():
        parent = axis.parent
        assert parent is not None
        # Two axes from one node may run together at first, so that one seems to bear the other.
        sibling = parent.parent in shoots and forks[axis].along_parent < _AXIL
        if not (parent in shoots or sibling):
            continue
        if _is_branch(
            sample, tree, axis, forks, attachments, first_order=parent is main or sibling
        ):
            shoots.add(axis)
            branches.append(_without_petiole(tree, axis, fork, attachments))
    return branches


def _is_branch(
    sample: StemSample,
    tree: StemTree,
    axis: Axis,
    forks: dict[Axis, Fork],
    attachments: Attachments,
    *,
    first_order: bool,
) -> bool:
    fork = forks[axis]
    if fork.length < _MIN_LENGTH or fork.clearance < _MIN_CLEARANCE:
        return False
    if sample.holds_fruit and fork.length < _MAX_POD_LENGTH:
        return False
    if not len(sample.organs.points):
        return True
    load = _load(tree, axis, forks, attachments)
    jointed = first_order and _has_knee(tree, axis)
    if len(load.leaves):
        several = _spread(load.leaves) > _LEAFLET_SPREAD * fork.length
        if not first_order:
            return several and len(load.leaves) > 2
        return several or jointed or load.stalked_fruits > 0 or len(load.fruits) > 2
    if len(load.fruits):
        several = len(load.fruits) > 1 and fork.length > _MIN_BARREN_LENGTH
        return several or jointed or _spread(np.vstack([load.fruits, fork.line[-1]])) > _AXIL / 2
    if attachments.has_petioles:  # then most likely one whose blade fell, or was missed
        return jointed
    return fork.length > _MIN_BARREN_LENGTH


def _load(tree: StemTree, axis: Axis, forks: dict[Axis, Fork], attachments: Attachments) -> _Load:
    sides = [side for side in axis.sides if side in forks and forks[side].along_parent >= _AXIL]
    rings = np.concatenate([axis.rings, *(each.rings for side in sides for each in side.family())])
    stubs = [each.rings for side in axis.sides if side not in forks for each in side.family()]
    fruits: Int[np.ndarray, " fruits"] = attachments.ring[~attachments.is_leaf]
    fruits = fruits[np.isin(fruits, np.concatenate([rings, *stubs]))]
    fruits = fruits[np.linalg.norm(tree.centres[fruits] - forks[axis].line[0], axis=1) > _AXIL / 2]
    stalks = [side.rings[-1] for side in sides if not attachments.ends_in_leaf[side.rings[-1]]]
    return _Load(
        tree.centres[rings[attachments.ends_in_leaf[rings]]],
        tree.centres[fruits],
        int(np.isin(fruits, stalks).sum()),
    )


def _has_knee(tree: StemTree, axis: Axis) -> bool:
    """Whether it bends sharply, away from its ends, where the scan shows it whole."""
    bend = turns(tree.centres[axis.rings], 3)
    bend[:5] = bend[-2:] = 0
    knee = int(np.argmax(bend))
    return bool(bend[knee] > _KNEE and not tree.gap[axis.rings[knee - 2 : knee + 4]].any())


def _without_petiole(tree: StemTree, axis: Axis, fork: Fork, attachments: Attachments) -> Fork:
    """A branch ends at its last node, not at the blade of its last leaf."""
    joint = find_joint(tree, axis) if attachments.ends_in_leaf[axis.rings[-1]] else None
    if joint is None:
        return fork
    last = nearest(fork.line, tree.centres[axis.rings[joint]][None], 1)[1][0, 0]
    return (
        replace(fork, line=fork.line[: last + 1])
        if arc_lengths(fork.line)[last] > _MIN_LENGTH
        else fork
    )


def _spread(places: Float[np.ndarray, "places 3"]) -> float:
    return float(np.linalg.norm(places[:, None] - places, axis=2).max())
