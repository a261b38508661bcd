"""Where each side axis leaves its parent, and at what angle."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from phenojax.geometry.polylines import (
    angle_between,
    arc_lengths,
    fit_line,
    points_at,
    project,
    resample,
)
from phenojax.traits.stems.axes import Axis
from phenojax.traits.stems.tree import StemTree

_AIM = 0.06  # of the plant's size: the stretch of a side axis that points back at its junction


@dataclass(frozen=True)
class Fork:
    """A side axis, traced back to the middle of its parent."""

    line: Float[np.ndarray, "vertices 3"]  # from the junction to the tip
    parent_line: Float[np.ndarray, "parent 3"]
    along_parent: float
    clearance: float  # how far it gets from its parent's surface

    @property
    def length(self) -> float:
        return float(arc_lengths(self.line)[-1])

    def angle_deg(self, window: float) -> float:
        """Opening between the side axis and its parent, over the first `window` of each."""
        places = np.linspace(0, window, 9)
        # An axis that ends at the fork is continued as it arrived.
        left = arc_lengths(self.parent_line)[-1] - self.along_parent
        start = self.along_parent - (window / 2 if left < window / 4 else 0)
        onward = fit_line(points_at(self.parent_line, start + places))[1]
        return float(np.degrees(angle_between(onward, fit_line(points_at(self.line, places))[1])))


def trace_forks(
    tree: StemTree, main: Axis, main_line: Float[np.ndarray, "vertices 3"]
) -> dict[Axis, Fork]:
    """Every side axis that stands clear of its parent, parents first.

    One that does not is a strip of its parent's own wall; its sides are handed to the parent.
    """
    forks: dict[Axis, Fork] = {}
    parents = [(main, main_line)]
    for parent, parent_line in parents:
        if not parent.sides:
            continue
        parent_line = resample(parent_line, tree.step / 3)
        for side in parent.sides:
            if tree.reach[side.rings[0]] <= 1.5 * tree.step:
                continue
            radius = np.median(tree.radii[parent.rings[max(side.fork - 5, 0) : side.fork + 6]])
            fork = _trace(tree.centres[side.rings], parent_line, float(radius), tree.step)
            if fork is None:
                side.hand_sides_to(parent)
            else:
                forks[side] = fork
                parents.append((side, fork.line))
    return forks


def _trace(
    rings: Float[np.ndarray, "rings 3"],
    parent_line: Float[np.ndarray, "vertices 3"],
    parent_radius: float,
    step: float,
) -> Fork | None:
    along, offset = project(parent_line, rings)
    clearance = np.linalg.norm(offset, axis=1) - parent_radius
    clear = np.flatnonzero(clearance > step / 3)
    if len(clear) < 2:
        return None
    rings, leaves_at = rings[clear[0] :], along[clear[0]]
    centre, direction = fit_line(points_at(rings, np.linspace(0, _AIM, 8)))

    # The two axes part some way above the junction, so aim back along the side axis.
    apart = np.linalg.norm(offset[clear[0]])
    places = leaves_at + np.linspace(-4 * apart, 2 * apart, 49)
    places = np.clip(places, 0, arc_lengths(parent_line)[-1])
    candidates = points_at(parent_line, places)
    miss = np.linalg.norm(np.cross(candidates - centre, direction), axis=1)
    best = np.argmin(miss + 0.15 * np.linalg.norm(candidates - rings[0], axis=1))
    line = np.vstack([candidates[best], rings])
    return Fork(line, parent_line, float(places[best]), float(clearance.max()))
