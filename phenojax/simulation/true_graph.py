"""The true `PlantGraph` of a grown plant, from the axes and organs that were placed."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from jaxtyping import Float, Int

from phenojax.simulation.axes import Axes
from phenojax.structure.graph import Attachment, Axis, Kind, PlantGraph
from phenojax.structure.segments import Feet, Segments

SHORTEST_BRANCH_MM = 20.0  # a shorter shoot is a stub
_SHOOTS = (Kind.MAIN_STEM, Kind.BRANCH)


@dataclass
class GraphBuilder:
    axes: list[Axis] = field(default_factory=list)
    axis_of_part: dict[int, int] = field(default_factory=dict)
    attachments: dict[int, Attachment] = field(default_factory=dict)

    def add(self, placed: Axes, kind: Kind, first_part: int) -> Int[np.ndarray, " axes"]:
        """Each one's index in the graph, or -1 for one of no length."""
        counts, joints = (placed.lengths_mm > 0).sum(axis=1), placed.joints
        # What starts at a node belongs to the shoot, whatever else starts there.
        bearers = [
            index
            for index, axis in enumerate(self.axes)
            if len(axis.nodes) or axis.kind == kind == Kind.PETIOLE
        ]
        feet = self._feet(placed.start, bearers) if bearers else None
        indices = np.full(len(counts), -1)
        for row in np.flatnonzero(counts).tolist():
            ends = slice(counts[row] + 1)
            axis = Axis(kind, joints[row, ends], placed.radii_mm[row, ends])
            if kind in _SHOOTS:
                short = kind == Kind.BRANCH and axis.length < SHORTEST_BRANCH_MM
                axis = replace(axis, kind=Kind.STUB if short else kind, nodes=axis.along[1:])
            if feet:
                axis = replace(axis, parent=int(feet.axis[row]), junction=float(feet.along[row]))
            indices[row] = self.axis_of_part[first_part + row] = len(self.axes)
            self.axes.append(axis)
        return indices

    def attach(
        self, instances: Int[np.ndarray, " organs"], places: Float[np.ndarray, "organs 3"]
    ) -> None:
        feet = self._feet(places, list(range(len(self.axes))))
        found = map(Attachment, feet.axis.tolist(), feet.along.tolist())
        self.attachments |= zip(instances.tolist(), found, strict=True)

    def graph(self) -> PlantGraph:
        return PlantGraph(tuple(self.axes), dict(self.attachments))

    def _feet(self, places: Float[np.ndarray, "places 3"], among: list[int]) -> Feet:
        segments = Segments([self.axes[index] for index in among])
        segments.radius = -1e-4 * segments.axis  # middles count here, and earlier axes win ties
        feet = segments.feet_among(places, np.arange(len(segments.axis))[None])
        return feet._replace(axis=np.array(among)[feet.axis])
