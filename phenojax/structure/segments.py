"""All the straight pieces of a graph in flat arrays, to find where on it a place lies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from phenojax.geometry.neighbours import nearest
from phenojax.geometry.polylines import unit
from phenojax.structure.graph import Axis


class Feet(NamedTuple):
    """For each of some places, the nearest one on an axis."""

    axis: Int[np.ndarray, " places"]
    along: Float[np.ndarray, " places"]
    place: Float[np.ndarray, "places 3"]
    direction: Float[np.ndarray, "places 3"]  # towards the tip
    radius: Float[np.ndarray, " places"]
    distance: Float[np.ndarray, " places"]


class Segments:
    def __init__(self, axes: Sequence[Axis]) -> None:
        self.counts = np.array([len(axis.line) - 1 for axis in axes])
        self.first = np.cumsum(self.counts) - self.counts
        self.axis = np.repeat(np.arange(len(axes)), self.counts)
        self.start = np.concatenate([axis.line[:-1] for axis in axes])
        steps = np.concatenate([axis.line[1:] for axis in axes]) - self.start
        self.length, self.direction = np.linalg.norm(steps, axis=1), unit(steps)
        self.middle = self.start + steps / 2
        self.along = np.concatenate([axis.along[:-1] for axis in axes])
        self.radius = np.concatenate([(axis.radii[1:] + axis.radii[:-1]) / 2 for axis in axes])
        # The axes laid end to end, a little apart, so that one search serves them all.
        lengths = np.array([axis.length for axis in axes])
        self.offset = np.cumsum(lengths + lengths[0]) - lengths - lengths[0]

    def at(
        self, axis: Int[np.ndarray, " places"], along: Float[np.ndarray, " places"]
    ) -> Float[np.ndarray, "places 3"]:
        starts, laid = self.offset[self.axis] + self.along, self.offset[axis] + along
        segment = np.maximum(np.searchsorted(starts, laid, "right") - 1, self.first[axis])
        return self.start[segment] + self.direction[segment] * (laid - starts[segment])[:, None]

    def feet_among(
        self, places: Float[np.ndarray, "places 3"], choices: Int[np.ndarray, "#places choices"]
    ) -> Feet:
        """On the one of these segments whose wall is nearest."""
        choices = np.broadcast_to(choices, (len(places), choices.shape[1]))
        offset, direction = places[:, None] - self.start[choices], self.direction[choices]
        reach = np.einsum("pci,pci->pc", offset, direction)
        inside = np.clip(reach, 0, self.length[choices])
        squared = np.einsum("pci,pci->pc", offset, offset) - inside * (2 * reach - inside)
        distance = np.sqrt(np.maximum(squared, 0))
        best = np.arange(len(places)), (distance - self.radius[choices]).argmin(1)
        segment, inside = choices[best], inside[best]
        return Feet(
            self.axis[segment],
            self.along[segment] + inside,
            self.start[segment] + self.direction[segment] * inside[:, None],
            self.direction[segment],
            self.radius[segment],
            distance[best],
        )

    def nearest_feet(self, places: Float[np.ndarray, "places 3"]) -> Feet:
        return self.feet_among(places, nearest(self.middle, places, 8)[1])

    def feet_on(
        self, places: Float[np.ndarray, "places 3"], axis: Int[np.ndarray, " places"]
    ) -> Feet:
        """Each on its own axis. The work grows with the most segments that one of those has."""
        slots = np.arange(self.counts[axis].max(initial=1))
        choices = self.first[axis, None] + np.minimum(slots, self.counts[axis, None] - 1)
        return self.feet_among(places, choices)
