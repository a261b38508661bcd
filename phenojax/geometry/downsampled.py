"""A downsampled cloud, with each point's neighbours and the local shape."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial import KDTree

from phenojax.geometry.neighbours import components, local_axes, nearest, spacing_within
from phenojax.geometry.voxels import voxel_means, voxel_size_for

_NEIGHBOURS = 12
_LONELY_SPACINGS = 4.0
_SAME_POINT = 1e-6


@dataclass(frozen=True)
class Downsampled:
    points: Float[np.ndarray, "points 3"]
    owner: Int[np.ndarray, " originals"]  # the point that stands for each one before downsampling
    distances: Float[np.ndarray, "points neighbours"]  # the first neighbour is the point itself
    neighbours: Int[np.ndarray, "points neighbours"]
    spacing: float

    @classmethod
    def of(cls, originals: Float[np.ndarray, "originals 3"], count: int) -> Downsampled:
        """About `count` points, or all if there are not many more."""
        centred = originals - (centre := originals.mean(axis=0))
        size = voxel_size_for(centred, count) if len(originals) > 1.3 * count else _SAME_POINT
        points, owner = voxel_means(centred, size)
        distances, neighbours = nearest(points, points, _NEIGHBOURS)
        # Weighted by the originals, since outliers fill many voxels with few points.
        reach = float(np.median(distances[owner, -1]))
        spacing = max(float(spacing_within(reach, _NEIGHBOURS)), _SAME_POINT)
        return cls(points + centre, owner, distances, neighbours, spacing)

    @cached_property
    def _shape(self) -> tuple[Float[np.ndarray, "3 points"], Float[np.ndarray, "3 points 3"]]:
        variances, axes = local_axes(self.points, self.neighbours)
        return np.sqrt(variances.T), axes.swapaxes(0, 1).copy()

    @property
    def normals(self) -> Float[np.ndarray, "points 3"]:
        return self._shape[1][0]

    @property
    def tangents(self) -> Float[np.ndarray, "points 3"]:
        return self._shape[1][2]

    @cached_property
    def sheetness(self) -> Float[np.ndarray, " points"]:
        """Near 1 on a wall or a leaf."""
        low, middle, high = self._shape[0]
        return (middle - low) / high

    @cached_property
    def rodness(self) -> Float[np.ndarray, " points"]:
        """Near 1 on a thin stem."""
        _, middle, high = self._shape[0]
        return 1 - middle / high

    @cached_property
    def solid(self) -> Bool[np.ndarray, " points"]:
        """False for a point with hardly any others near it."""
        return self.distances[:, 4] < _LONELY_SPACINGS * self.spacing

    def pieces(self, linked: Bool[np.ndarray, "points neighbours"]) -> Int[np.ndarray, " points"]:
        """Connected pieces, numbered from the largest down."""
        piece = components(len(self.points), np.nonzero(linked)[0], self.neighbours[linked])
        return by_size(piece)


def by_size(group: Int[np.ndarray, " points"]) -> Int[np.ndarray, " points"]:
    """The groups renumbered from the largest down."""
    return np.argsort(np.argsort(-np.bincount(group), kind="stable"))[group]


def clusters(points: Float[np.ndarray, "points dims"], gap: float) -> Int[np.ndarray, " points"]:
    """Groups that lie about `gap` or more apart, numbered from the largest down."""
    cells, cell = voxel_means(points - points.mean(axis=0), gap / 2)
    pairs = KDTree(cells).query_pairs(gap, output_type="ndarray")
    return by_size(components(len(cells), pairs[:, 0], pairs[:, 1])[cell])


def size_of(points: Float[np.ndarray, "points 3"]) -> float:
    """About the length of a plant, whatever its pose and however far a few outliers lie."""
    columns = np.ascontiguousarray(points.T)
    offsets = columns - np.median(columns, axis=1, keepdims=True)
    return 4 * float(np.sqrt(np.median((offsets * offsets).sum(axis=0))))
