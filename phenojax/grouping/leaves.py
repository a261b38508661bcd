"""Leaves by region growing: smooth regions first, then joined where they share a long border."""

import numpy as np
from jaxtyping import Float, Int

from phenojax.geometry.voxels import voxel_means
from phenojax.grouping.graph import NeighbourGraph

_NEIGHBOURS = 10
_PLANE_NEIGHBOURS = 8
_LINK = 2.0  # lengths are in point spacings
_EVEN_GAP = 0.57  # to the nearest point; 0.47 where points are placed at random
_EVENING_VOXEL = 1.8
_REACH = 1.6
_LARGEST_TURN_DEG = 15
_LARGEST_STEP = 0.35
_LARGEST_CURVATURE = 0.2
_SMALLEST_REGION = 3  # points, or in a dense scan:
_SMALLEST_SHARE = 0.001
_SHARED_BORDER = 4.0


def grow_leaves(points: Float[np.ndarray, "points 3"]) -> Int[np.ndarray, " points"]:
    """The leaf of each point, numbered from 0."""
    graph = NeighbourGraph.of(points, _NEIGHBOURS)
    if np.median(graph.distances[:, 0]) > _EVEN_GAP:
        return _grow(graph)
    # Randomly placed points leave gaps that would part a leaf; their voxels' means do not.
    voxels, voxel = voxel_means(graph.points, _EVENING_VOXEL)
    return _grow(NeighbourGraph.of(voxels, _NEIGHBOURS))[voxel]


def _grow(graph: NeighbourGraph) -> Int[np.ndarray, " points"]:
    normals, curvature = graph.planes(_PLANE_NEIGHBOURS)
    flat = curvature < _LARGEST_CURVATURE
    smooth = (
        (graph.distances < _LINK)
        & (np.abs(graph.facing(normals)) > np.cos(np.radians(_LARGEST_TURN_DEG)))
        & (np.abs(graph.steps(normals)) < _LARGEST_STEP)
        & flat[:, None]
        & flat[graph.neighbours]
    )
    smallest = max(_SMALLEST_REGION, _SMALLEST_SHARE * len(graph))
    return graph.join(graph.grow(graph.connect(smooth), smallest, _REACH), _SHARED_BORDER)
