"""An evenly thinned copy of a cloud, with each point's neighbours and the local shape."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial import KDTree

from phenojax.geometry.neighbours import components, nearest
from phenojax.geometry.voxels import voxel_means, voxel_size_for

_NEIGHBOURS = 12
_LONELY_SPACINGS = 4.0
_SAME_POINT = 1e-6


@dataclass(frozen=True)
class Surface:
    points: Float[np.ndarray, "points 3"]
    owner: Int[np.ndarray, " originals"]  # the point that stands for each one before thinning
    distances: Float[np.ndarray, "points neighbours"]  # the first neighbour is the point itself
    neighbours: Int[np.ndarray, "points neighbours"]
    spacing: float

    @classmethod
    def thinned(cls, originals: Float[np.ndarray, "originals 3"], count: int) -> Surface:
        """About `count` points, or all if there are not many more."""
        centred = originals - (centre := originals.mean(axis=0))
        size = voxel_size_for(centred, count) if len(originals) > 1.3 * count else _SAME_POINT
        points, owner = voxel_means(centred, size)
        distances, neighbours = nearest(points, points, _NEIGHBOURS)
        # Weighted by the originals, since floaters fill many voxels with few points.
        reach = float(np.median(distances[owner, -1]))
        spacing = max(reach * np.sqrt(np.pi / _NEIGHBOURS), _SAME_POINT)
        return cls(points + centre, owner, distances, neighbours, spacing)

    @cached_property
    def _shape(self) -> tuple[Float[np.ndarray, "points 3"], Float[np.ndarray, "points 3 3"]]:
        offsets = self.points[self.neighbours]
        offsets -= offsets.mean(axis=1, keepdims=True)
        variance, axes = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets)
        return np.sqrt(np.maximum(variance, 1e-30)), axes

    @property
    def normals(self) -> Float[np.ndarray, "points 3"]:
        return self._shape[1][:, :, 0]

    @property
    def tangents(self) -> Float[np.ndarray, "points 3"]:
        return self._shape[1][:, :, 2]

    @cached_property
    def sheetness(self) -> Float[np.ndarray, " points"]:
        """Near 1 on a wall or a leaf."""
        low, middle, high = self._shape[0].T
        return (middle - low) / high

    @cached_property
    def rodness(self) -> Float[np.ndarray, " points"]:
        """Near 1 on a thin stem."""
        _, middle, high = self._shape[0].T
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
    cells, cell = voxel_means(points - points.mean(axis=0), gap / 3)
    pairs = KDTree(cells).query_pairs(gap, output_type="ndarray")
    return by_size(components(len(cells), pairs[:, 0], pairs[:, 1])[cell])


def size_of(points: Float[np.ndarray, "points 3"]) -> float:
    """About the length of a plant, whatever its pose and however far a few strays lie."""
    return 4 * float(np.median(np.linalg.norm(points - np.median(points, axis=0), axis=1)))
