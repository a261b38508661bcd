"""Which side axes are branches, and not stubs, petioles or fruit stalks."""

import numpy as np
from jaxtyping import Float

from phenojax.traits.stems.axes import Axis
from phenojax.traits.stems.bearing import Bearing
from phenojax.traits.stems.forks import Fork
from phenojax.traits.stems.sample import StemSample
from phenojax.traits.stems.tree import StemTree

# Shares of the plant's size.
_MIN_LENGTH = 0.05
_MIN_CLEARANCE = 0.02
_AXIL = 0.03  # a fruit this near to the junction belongs to the parent's node
_MAX_POD_LENGTH = 0.14

_LEAFLET_SPREAD = 0.45  # of the petiole's length: one leaf's leaflets start within it


def select_branches(
    sample: StemSample, tree: StemTree, main: Axis, forks: dict[Axis, Fork], bearing: Bearing
) -> list[Fork]:
    """The branches of every order, each after the one it grows from."""
    branches: dict[Axis, Fork] = {}
    for axis, fork in forks.items():
        on_shoot = axis.parent is main or axis.parent in branches
        if on_shoot and _is_branch(sample, tree, axis, fork, bearing):
            branches[axis] = fork
    return list(branches.values())


def _is_branch(
    sample: StemSample, tree: StemTree, axis: Axis, fork: Fork, bearing: Bearing
) -> bool:
    if fork.length < _MIN_LENGTH or fork.clearance < _MIN_CLEARANCE:
        return False
    if sample.holds_fruit and fork.length < _MAX_POD_LENGTH:
        return False
    if not len(sample.organs.points):
        return True
    rings = np.concatenate([each.rings for each in axis.family()])
    borne = np.isin(bearing.ring, rings)
    fruits = tree.centres[bearing.ring[borne & ~bearing.is_leaf]]
    fruits = fruits[np.linalg.norm(fruits - fork.line[0], axis=1) > _AXIL]
    leaves = tree.centres[rings[bearing.ends_in_leaf[rings]]]
    if len(leaves):
        return len(fruits) > 0 or _spread(leaves) > _LEAFLET_SPREAD * fork.length
    if len(fruits):
        return _spread(np.vstack([fruits, fork.line[-1]])) > _AXIL or (
            len(fruits) > 1 and fork.length > 2 * _MIN_LENGTH
        )
    # It bears nothing. Among leaves that is a petiole whose blade was missed; among pods, a long
    # one is a barren branch and a short one the stub of a fallen leaf.
    return not bearing.ends_in_leaf.any() and fork.length > 2 * _MIN_LENGTH


def _spread(places: Float[np.ndarray, "places 3"]) -> float:
    return float(np.linalg.norm(places[:, None] - places, axis=2).max())
