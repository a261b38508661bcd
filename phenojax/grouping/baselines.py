"""The methods that the cotton paper compares its region growing with."""

import numpy as np
from jaxtyping import Float, Int
from scipy.cluster.vq import kmeans2

from phenojax.geometry.farthest import farthest_order
from phenojax.grouping.patches import Patches

_LINK = 1.5  # in patch spacings
_NEIGHBOURS, _LARGEST_TURN_DEG, _LARGEST_CURVATURE = 30, 30, 0.05  # PCL's defaults


def euclidean_clusters(points: Float[np.ndarray, "patches 3"]) -> Int[np.ndarray, " patches"]:
    patches = Patches.of(points, 10)
    return patches.connect(patches.distances < _LINK)


def plain_regions(points: Float[np.ndarray, "patches 3"]) -> Int[np.ndarray, " patches"]:
    """Normals and curvature alone: links have no longest length, and nothing is dissolved."""
    patches = Patches.of(points, _NEIGHBOURS)
    normals, curvature = patches.planes(_NEIGHBOURS)
    flat = curvature < _LARGEST_CURVATURE
    links = flat[patches.neighbours]
    links &= np.abs(patches.facing(normals)) > np.cos(np.radians(_LARGEST_TURN_DEG))
    regions = patches.connect(links & flat[:, None])
    # A curved point joins a region but does not carry it further.
    host = patches.neighbours[np.arange(len(points)), links.argmax(axis=1)]
    return np.where(flat | ~links.any(axis=1), regions, regions[host])


def k_means(points: Float[np.ndarray, "patches 3"], organs: int) -> Int[np.ndarray, " patches"]:
    return kmeans2(points, points[farthest_order(points, organs)], minit="matrix")[1]
