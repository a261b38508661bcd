"""A class's points as a graph of near neighbours, on which organs are told apart."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int, Real

from phenojax.geometry.neighbours import components, local_axes, nearest, spacing_within

_BORDER_LINK = 1.45
_JOINING_ROUNDS = 5


@dataclass(frozen=True)
class NeighbourGraph:
    """Lengths are in point spacings."""

    points: Float[np.ndarray, "points 3"]
    neighbours: Int[np.ndarray, "points k"]
    distances: Float[np.ndarray, "points k"]

    @classmethod
    def of(cls, points: Float[np.ndarray, "points 3"], k: int) -> NeighbourGraph:
        distances, neighbours = nearest(points, points, k + 1)
        spacing = spacing_within(np.median(distances[:, -1]), k + 0.5) or 1.0
        scaled = ((points - points.mean(axis=0)) / spacing).astype(np.float32)
        return cls(scaled, neighbours[:, 1:], distances[:, 1:] / spacing)

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def offsets(self) -> Float[np.ndarray, "points k 3"]:
        return self.points.take(self.neighbours, axis=0) - self.points[:, None]

    def planes(self, k: int) -> tuple[Float[np.ndarray, "points 3"], Float[np.ndarray, " points"]]:
        """Normals of either sign, and curvature: the share of the scatter that lies along them."""
        with_itself = np.column_stack([np.arange(len(self)), self.neighbours[:, :k]])
        variances, axes = local_axes(self.points, with_itself)
        return axes[:, 0].copy(), variances[:, 0] / variances.sum(axis=1)

    def facing(self, normals: Float[np.ndarray, "points 3"]) -> Float[np.ndarray, "points k"]:
        """Cosine between each point's normal and its neighbours'."""
        return (normals.take(self.neighbours, axis=0) @ normals[..., None])[..., 0]

    def steps(self, normals: Float[np.ndarray, "points 3"]) -> Float[np.ndarray, "points k"]:
        """Height of the neighbours over each point's plane."""
        return (self.offsets @ normals[..., None])[..., 0]

    def edges(
        self, kept: Bool[np.ndarray, "points k"]
    ) -> tuple[Int[np.ndarray, " edges"], Int[np.ndarray, " edges"]]:
        return np.nonzero(kept)[0], self.neighbours[kept]

    def connect(self, kept: Bool[np.ndarray, "points k"]) -> Int[np.ndarray, " points"]:
        return components(len(self), *self.edges(kept))

    def grow(
        self, regions: Int[np.ndarray, " points"], smallest: float, reach: float
    ) -> Int[np.ndarray, " points"]:
        """Dissolves the small regions, and lets the others spread into them, nearest first.

        What none of them reaches is regrouped by distance alone.
        """
        regions = np.where(np.bincount(regions)[regions] >= smallest, regions, -1)
        close = self.distances <= reach
        waiting = np.flatnonzero(regions < 0)
        while True:
            offers = np.where(close[waiting], regions[self.neighbours[waiting]], -1)
            taken = offers[np.arange(len(waiting)), (offers >= 0).argmax(axis=1)]
            if not (taken >= 0).any():
                break
            regions[waiting] = taken
            waiting = waiting[taken < 0]
        left = regions < 0
        if left.any():
            pieces = self.connect(close & left[:, None] & left[self.neighbours])
            regions[left] = len(self) + pieces[left]
        return np.unique(regions, return_inverse=True)[1]

    def join(
        self, regions: Int[np.ndarray, " points"], least_border: float
    ) -> Int[np.ndarray, " points"]:
        """Joins the parts of one organ, which meet all along a side where two organs only touch.

        A border is measured in links per square root of the smaller region's size.
        """
        first, second = self.edges(self.distances < _BORDER_LINK)
        for _ in range(_JOINING_ROUNDS):
            between = regions[first] != regions[second]
            first, second = first[between], second[between]
            sizes = np.bincount(regions)
            a, b = regions[first].astype(np.int64), regions[second]
            pairs, links = np.unique(
                np.minimum(a, b) * len(sizes) + np.maximum(a, b), return_counts=True
            )
            a, b = np.divmod(pairs, len(sizes))
            border = links / np.sqrt(np.minimum(sizes[a], sizes[b]))
            # A region joins only its best neighbour, so that a small one cannot bridge two organs.
            smaller = np.where(sizes[a] < sizes[b], a, b)
            best = np.zeros(len(sizes))
            np.maximum.at(best, smaller, border)
            joined = (border > least_border) & (border == best[smaller])
            if not joined.any():
                break
            regions = components(len(sizes), a[joined], b[joined])[regions]
        return regions


def typical_size(sizes: Real[np.ndarray, " groups"]) -> float:
    """The size of the group that an average point is in, which outliers hardly change."""
    return float(sizes @ sizes / sizes.sum())
