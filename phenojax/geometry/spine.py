"""Coordinates along and across a smooth curve, in which a bent organ is straight."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from phenojax.geometry.polylines import arc_lengths, unit


@dataclass(frozen=True)
class Spine:
    """Closely spaced stations on a curve. Beyond its ends it runs straight on."""

    stations: Float[np.ndarray, "stations 3"]
    frames: Float[np.ndarray, "stations 3 3"]  # rows: along, across, normal
    distances: Float[np.ndarray, " stations"]

    @classmethod
    def through(
        cls, stations: Float[np.ndarray, "stations 3"], normal: Float[np.ndarray, "3"]
    ) -> Spine:
        """`normal` is a direction that the curve never takes; the frames keep close to it."""
        steps = stations[1:] - stations[:-1]
        along = unit(np.concatenate([steps[:1], steps[1:] + steps[:-1], steps[-1:]]))
        normals = unit(normal - along * (along @ normal)[:, None])
        ahead, behind = [1, 2, 0], [2, 0, 1]
        across = normals[:, ahead] * along[:, behind] - normals[:, behind] * along[:, ahead]
        return cls(stations, np.stack([along, across, normals], axis=1), arc_lengths(stations))

    def straighten(self, points: Float[np.ndarray, "points 3"]) -> Float[np.ndarray, "3 points"]:
        """Each point's distance along the curve, and its two offsets from it."""
        closeness = points @ self.stations.T
        closeness -= (self.stations**2).sum(axis=1) / 2
        station = closeness.argmax(axis=1)
        offsets = points - self.stations.take(station, axis=0)
        local = np.einsum("nij,nj->in", self.frames.take(station, axis=0), offsets, order="C")
        local[0] += self.distances[station]
        return local

    def bend(self, local: Float[np.ndarray, "3 points"]) -> Float[np.ndarray, "points 3"]:
        """The inverse of `straighten`."""
        after = np.searchsorted(self.distances[1:-1], local[0]) + 1
        station = np.array([after - 1, after])
        past = local[0] - self.distances[station]
        frames = self.frames[station]
        seen = self.stations[station] + past[..., None] * frames[:, :, 0]
        seen += np.einsum("snij,in->snj", frames[:, :, 1:], local[1:])
        share = (past[0] / (past[0] - past[1] + 1e-300)).clip(0, 1)[:, None]
        return seen[0] + share * (seen[1] - seen[0])
