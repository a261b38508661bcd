"""`PlantGraph`: a rooted tree of axes. The simulator knows it; `find_structure` estimates it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from phenojax.geometry.polylines import arc_lengths, points_at


class Kind(IntEnum):
    MAIN_STEM = 0
    BRANCH = 1
    PETIOLE = 2
    FRUIT_STALK = 3
    STUB = 4  # anything else that is stem: a scar, a stipule, a shoot too short to count


@dataclass(frozen=True, eq=False)
class Axis:
    """It runs from the middle of its parent, or from the plant's base, to its own tip."""

    kind: Kind
    line: Float[np.ndarray, "vertices 3"]
    radii: Float[np.ndarray, " vertices"]
    nodes: Float[np.ndarray, " nodes"] = field(default_factory=lambda: np.zeros(0))  # along it
    parent: int = -1  # an index into the graph's axes
    junction: float = 0.0  # how far along the parent it starts

    @cached_property
    def along(self) -> Float[np.ndarray, " vertices"]:
        return arc_lengths(self.line)

    @property
    def length(self) -> float:
        return float(self.along[-1])

    def at(self, along: Float[np.ndarray, "*places"] | float) -> Float[np.ndarray, "*places 3"]:
        return points_at(self.line, along)

    def radius_at(self, along: Float[np.ndarray, "*places"] | float) -> np.ndarray:
        return np.asarray(np.interp(along, self.along, self.radii))


class Attachment(NamedTuple):
    axis: int
    along: float


@dataclass(frozen=True, eq=False)
class PlantGraph:
    axes: tuple[Axis, ...]  # the main stem first, and each axis after its parent
    attachments: dict[int, Attachment] = field(default_factory=dict)  # by the organ's instance

    @property
    def main_stem(self) -> Axis:
        return self.axes[0]

    @property
    def branches(self) -> list[Axis]:
        """Of every order."""
        return [axis for axis in self.axes if axis.kind == Kind.BRANCH]

    @property
    def primary_branches(self) -> list[Axis]:
        return [axis for axis in self.branches if axis.parent == 0]

    def moved(self, linear: Float[np.ndarray, "3 3"], shift: Float[np.ndarray, "3"]) -> PlantGraph:
        """Under the similarity `point @ linear + shift`."""
        scale = float(np.linalg.norm(linear[0]))
        axes = (
            replace(
                axis,
                line=axis.line @ linear + shift,
                radii=axis.radii * scale,
                nodes=axis.nodes * scale,
                junction=axis.junction * scale,
            )
            for axis in self.axes
        )
        attachments = {
            organ: Attachment(axis, along * scale)
            for organ, (axis, along) in self.attachments.items()
        }
        return PlantGraph(tuple(axes), attachments)
