"""Splits the stem's tree into the main stem and the side axes that leave it or each other."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float

from phenojax.geometry.polylines import angle_between
from phenojax.traits.stems.tree import StemTree

_LOOK_RINGS = 7  # how far to look along each way out of a fork
_STALK_LENGTH = 0.15  # of the plant's size


@dataclass(eq=False)
class Axis:
    """One shoot, petiole or stalk, as its rings from base to tip."""

    rings: list[int]
    parent: Axis | None = None
    fork: int = 0  # where in the parent's rings it starts
    sides: list[Axis] = field(default_factory=list)

    def family(self) -> list[Axis]:
        """This axis and all that grow from it, parents first."""
        found = [self]
        for axis in found:
            found.extend(axis.sides)
        return found

    def hand_sides_to(self, parent: Axis) -> None:
        for side in self.sides:
            side.parent, side.fork = parent, self.fork
        parent.sides += self.sides
        self.sides = []

    def cut_after(self, last: int) -> None:
        """Makes the rings after this one a side axis, unless that leaves too little of either."""
        if not 2 <= last < len(self.rings) - 1:
            return
        rest = Axis(self.rings[last + 1 :], self, last)
        rest.sides = [side for side in self.sides if side.fork > last]
        for side in rest.sides:
            side.parent, side.fork = rest, side.fork - last - 1
        self.rings = self.rings[: last + 1]
        self.sides = [*(side for side in self.sides if side.parent is self), rest]


def split_axes(tree: StemTree) -> Axis:
    """The main stem, with every other axis below it in `sides`."""
    bulk = tree.scanned * tree.radii
    labelled = tree.scanned * tree.main_share
    for ring in tree.order[:0:-1]:
        bulk[tree.parent[ring]] += bulk[ring]
        labelled[tree.parent[ring]] += labelled[ring]

    main = Axis([tree.order[0]])
    growing = [main]
    for axis in growing:
        while ways := tree.children[axis.rings[-1]]:
            onward = _continuation(tree, axis.rings, ways, bulk, labelled)
            for ring in ways:
                if ring != onward:
                    axis.sides.append(Axis([ring], axis, len(axis.rings) - 1))
                    growing.append(axis.sides[-1])
            axis.rings.append(onward)
    return main


def _continuation(
    tree: StemTree,
    behind: list[int],
    ways: list[int],
    bulk: Float[np.ndarray, " rings"],
    labelled: Float[np.ndarray, " rings"],
) -> int:
    """The way out of a fork that is straightest and thickest, and carries most."""
    if len(ways) > 1:
        longest = max(tree.reach[ring] for ring in ways)
        ways = [ring for ring in ways if tree.reach[ring] >= min(longest / 2, 3 * tree.step)]
    if len(ways) == 1:
        return ways[0]
    arriving = tree.centres[behind[-2:][0]] - tree.centres[behind[-_LOOK_RINGS:][0]]

    # Near the apex a petiole outweighs the stem, so that much bulk counts for little.
    stalk = _STALK_LENGTH * np.median(tree.radii[behind[-_LOOK_RINGS:]])

    def merit(first: int) -> float:
        ahead = [first]
        while len(ahead) < _LOOK_RINGS and tree.children[ahead[-1]]:
            ahead.append(max(tree.children[ahead[-1]], key=lambda ring: bulk[ring]))
        turn = angle_between(arriving, tree.centres[ahead[-1]] - tree.centres[behind[-2:][0]])
        thickness = np.log(_lower_quartile(tree.radii[ahead]))  # forks only add to it
        label = 3 * np.log(labelled[first] + tree.step)
        load = 1.5 * np.log(bulk[first] + stalk) + np.log(tree.reach[first] + _STALK_LENGTH)
        return float(2 * thickness + load - 2.5 * turn + label)

    return max(ways, key=merit)


def _lower_quartile(values: Float[np.ndarray, " values"]) -> float:
    """`np.quantile` takes twenty times as long on so few."""
    return float(np.interp((len(values) - 1) / 4, np.arange(len(values)), np.sort(values)))
