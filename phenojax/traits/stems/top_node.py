"""The top node of a leafy stem: the highest place that a stalk points back at.

Among the top petioles the stem's wall is easily lost, or mistaken for one of theirs. Their axes
still meet at their nodes.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from jaxtyping import Float

from phenojax.geometry.polylines import angle_between, fit_line, points_at
from phenojax.traits.stems.axes import Axis
from phenojax.traits.stems.centreline import Centreline
from phenojax.traits.stems.tree import StemTree

# Shares of the plant's size.
_BELOW, _ABOVE = 0.08, 0.12  # how far from the traced end the node may lie
_STUB = 0.012

_SHORTEST_RUN, _AIM_RINGS = 3, 10
_START_RINGS = (1.5, 6)  # a stalk comes clear of the stem this far from its node
_LEAST_ANGLE = np.radians(15)  # a stalk more in line with the stem does not show where it joins


def ended_at_top_node(stem: Centreline, tree: StemTree, main: Axis) -> Centreline:
    """Carries a stem on to its top node, or back to it if it has run on into a stalk."""
    step, length, radius = tree.step, stem.length, stem.radii[-1]
    runs = [tree.centres[run] for run in _plain_runs(tree, main)]
    heading = fit_line(points_at(stem.line, length - step * np.linspace(7, 1, 6)))[1]
    places = length + np.linspace(-min(_BELOW, length / 3), _ABOVE, 81)
    line = points_at(stem.line, places) + np.maximum(places - length, 0)[:, None] * heading

    top = -1
    for run in runs:
        if np.linalg.norm(line - run[0], axis=1).min() > _START_RINGS[1] * step:
            continue
        centre, direction = fit_line(run[len(run) > 4 : _AIM_RINGS])
        miss = np.linalg.norm(np.cross(line - centre, direction), axis=1)
        at = int(miss.argmin())
        if (
            max(top, 0) < at < len(line) - 1
            and miss[at] < radius
            and (run[0] - line[at]) @ direction > _START_RINGS[0] * step
            and angle_between(direction, line[at + 1] - line[at - 1]) > _LEAST_ANGLE
        ):
            top = at
    if top < 0 or abs(places[top] - length) < step:
        return stem
    if places[top] < length and not any(_passes(run, stem, step) for run in runs):
        return stem  # a free tip above the top node
    return stem.with_end(min(places[top], length) - step / 2, line[top])


def _plain_runs(tree: StemTree, main: Axis) -> Iterator[list[int]]:
    """The stretches of the side axes between their forks."""
    for axis in main.family()[1:]:
        forks = {side.fork + 1 for side in axis.sides if tree.reach[side.rings[0]] > _STUB}
        for start, stop in pairwise(sorted({0, len(axis.rings), *forks})):
            if stop - start >= _SHORTEST_RUN:
                yield axis.rings[start:stop]


def _passes(run: Float[np.ndarray, "rings 3"], stem: Centreline, step: float) -> bool:
    """Whether the run goes through the stem's end, and on."""
    distance = np.linalg.norm(run - stem.line[-1], axis=1)
    at = int(distance.argmin())
    return bool(distance[at] < step / 2 + stem.radii[-1] and 0 < at < len(run) - 1)
