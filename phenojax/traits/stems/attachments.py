"""Where on the stem each leaf and fruit is borne."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from phenojax.geometry.neighbours import group_means, nearest
from phenojax.traits.stems.sample import StemSample
from phenojax.traits.stems.tree import StemTree

_REACH = 0.03  # of the plant's size: the longest stalk that the scan may have missed
_NEIGHBOURS = 12


@dataclass(frozen=True)
class Attachments:
    """One row for each leaf or fruit instance that reaches the stem."""

    ring: Int[np.ndarray, " organs"]
    foot: Float[np.ndarray, "organs 3"]  # the organ's point that faces that ring
    is_leaf: Bool[np.ndarray, " organs"]
    ends_in_leaf: Bool[np.ndarray, " rings"]  # true at the tips of petioles; needs no instances
    near_organ: Bool[np.ndarray, " rings"]

    @property
    def has_petioles(self) -> bool:
        """Whether the leaves mostly sit on stalks that are labelled stem."""
        # A quarter, as only one of three leaflets may be at its petiole's very tip.
        return bool(self.ends_in_leaf[self.ring[self.is_leaf]].sum() > 1 + self.is_leaf.sum() / 4)


def find_attachments(sample: StemSample, tree: StemTree) -> Attachments:
    organs = sample.organs
    ends_in_leaf, near_organ = np.zeros((2, len(tree.centres)), bool)
    if not len(organs.points):
        return Attachments(organs.organ, organs.points, organs.is_leaf, ends_in_leaf, near_organ)
    rings = np.array(tree.order[1:])
    is_tip = np.array([not tree.children[ring] for ring in rings])
    distance, voxel = nearest(organs.points, tree.centres[rings], _NEIGHBOURS)
    distance -= tree.radii[rings, None]
    near_organ[rings] = distance[:, 0] < _REACH
    ends_in_leaf[rings] = is_tip & organs.is_leaf[voxel[:, 0]] & near_organ[rings]

    # Organs also touch stems in passing. They are borne by an end, and mostly on a stalk's tip.
    cost = (
        distance
        + 0.5 * _inwardness(organs.points, organs.organ + 1)[voxel] * ~organs.is_leaf[voxel]
    )
    cost += np.where(is_tip, 0, sample.step)[:, None]
    row, column = np.nonzero((distance < _REACH) & (organs.organ[voxel] >= 0))
    by_cost = np.argsort(cost[row, column], kind="stable")
    row, voxel = row[by_cost], voxel[row, column][by_cost]
    best = np.unique(organs.organ[voxel], return_index=True)[1]
    voxel = voxel[best]
    return Attachments(
        rings[row[best]], organs.points[voxel], organs.is_leaf[voxel], ends_in_leaf, near_organ
    )


def _inwardness(
    points: Float[np.ndarray, "voxels 3"], organ: Int[np.ndarray, " voxels"]
) -> Float[np.ndarray, " voxels"]:
    """How much nearer to its organ's middle each point is than the organ's ends are."""
    out = np.linalg.norm(points - group_means(points, organ)[organ], axis=1)
    farthest = np.zeros(organ.max() + 1)
    np.maximum.at(farthest, organ, out)
    return farthest[organ] - out
