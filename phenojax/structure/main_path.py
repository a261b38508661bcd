"""The main stem's way through the skeleton: the best whole path from the base."""

from __future__ import annotations

from enum import Flag, auto

import numpy as np
from jaxtyping import Float

from phenojax.geometry.polylines import angle_between
from phenojax.structure.graph import Kind
from phenojax.structure.sampling import IS_STEM, Thinned
from phenojax.structure.skeleton import Skeleton

_DOUBT, _DOUBT_OF_LABELS = 0.35, 0.12  # what a step costs where it is surely not main stem
_BARE = 0.02  # the largest share of organs among the points of a bare stem
_LINK_TOLL = 0.12
# In steps. A wider gap gains no more, or a low leaf tip would pass for the base.
_LONGEST_RISE = 4.0


class End(Flag):
    """Where the main stem ends."""

    APEX = 0  # among its youngest leaves or its fruit
    TIP = auto()  # where the points of a bare shoot end
    LABELLED = auto()  # where a person's labels end


def end_of(cloud: Thinned) -> End:
    return End.TIP if np.mean(cloud.roles != IS_STEM) < _BARE else End.APEX


def main_path(skeleton: Skeleton, end: End) -> list[int]:
    """A step gains by being main stem, and by rising while the apex is still above it."""
    vertices, step, (child, bearer, cost) = skeleton.vertices, skeleton.step, skeleton.links
    chance, count = vertices.kinds[:, Kind.MAIN_STEM], len(vertices.place)
    link = (vertices.place[child] - vertices.place[bearer]) / step
    length = np.linalg.norm(link, axis=1)
    seen = np.minimum(length, 2 * vertices.support[child])
    if end == End.TIP:  # any shoot that leads on is better than none
        chance = chance + (_DOUBT + 0.15) * (1 - chance) * (1 - vertices.kinds[:, Kind.STUB])
    gain = seen * (chance[child] - (_DOUBT_OF_LABELS if End.LABELLED in end else _DOUBT))
    if end == End.APEX:
        rise = link[:, 2] * _LONGEST_RISE / np.maximum(length, _LONGEST_RISE)
        gain += rise * (vertices.below_apex[child] - 0.5)
    gain -= _LINK_TOLL * (cost - 0.3 * length) + 0.02 * length

    # Links that lead further from the tree's root form no cycle.
    height = _walks_to_root(skeleton)
    rising = np.flatnonzero(height[child] > height[bearer])
    rising = rising[np.argsort(height[child[rising]], kind="stable")]
    worth, below = [0.0] * count, [-1] * count
    for up, down, gained in zip(
        *(each[rising].tolist() for each in (child, bearer, gain)), strict=True
    ):
        if worth[down] + gained > worth[up]:
            worth[up], below[up] = worth[down] + gained, down
    path = [int(np.argmax(worth))]
    while below[path[-1]] >= 0:
        path.append(below[path[-1]])
    # A stem's foot may swell or bear roots, and then passes for something else.
    while len(path) > 3 and (down := int(skeleton.parent[path[-1]])) >= 0:
        heading, onward = np.diff(vertices.place[[path[-4], path[-1], down]], axis=0)
        if angle_between(heading, onward) > np.pi / 4 or np.linalg.norm(onward) > 3 * step:
            break
        path.append(down)
    return path[::-1]


def _walks_to_root(skeleton: Skeleton) -> Float[np.ndarray, " vertices"]:
    """Plus the root's own height, so that the upper part of a broken stem comes after the lower."""
    parent, place = skeleton.parent, skeleton.vertices.place
    walk = np.linalg.norm(place - place[parent], axis=1) * (parent >= 0)
    root = np.where(parent < 0, np.arange(len(parent)), parent)
    while (root[root] != root).any():
        walk, root = walk + walk[root], root[root]
    return walk + place[root, 2]
