"""The methods that the cotton paper compares its region growing with."""

import numpy as np
from jaxtyping import Float, Int
from scipy.cluster.vq import kmeans2

from phenojax.geometry.farthest import farthest_order
from phenojax.grouping.graph import NeighbourGraph

_LINK = 1.5  # in point spacings
_NEIGHBOURS, _LARGEST_TURN_DEG, _LARGEST_CURVATURE = 30, 30, 0.05  # PCL's defaults


def euclidean_clusters(points: Float[np.ndarray, "points 3"]) -> Int[np.ndarray, " points"]:
    graph = NeighbourGraph.of(points, 10)
    return graph.connect(graph.distances < _LINK)


def plain_regions(points: Float[np.ndarray, "points 3"]) -> Int[np.ndarray, " points"]:
    """Normals and curvature alone: links have no longest length, and nothing is dissolved."""
    graph = NeighbourGraph.of(points, _NEIGHBOURS)
    normals, curvature = graph.planes(_NEIGHBOURS)
    flat = curvature < _LARGEST_CURVATURE
    links = flat[graph.neighbours]
    links &= np.abs(graph.facing(normals)) > np.cos(np.radians(_LARGEST_TURN_DEG))
    regions = graph.connect(links & flat[:, None])
    # A curved point joins a region but does not carry it further.
    host = graph.neighbours[np.arange(len(points)), links.argmax(axis=1)]
    return np.where(flat | ~links.any(axis=1), regions, regions[host])


def k_means(points: Float[np.ndarray, "points 3"], organs: int) -> Int[np.ndarray, " points"]:
    return kmeans2(points, points[farthest_order(points, organs)], minit="matrix")[1]
