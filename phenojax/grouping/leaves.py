"""Leaves by region growing: smooth regions first, then joined where they share a long border."""

import numpy as np
from jaxtyping import Float, Int

from phenojax.geometry.voxels import voxel_means
from phenojax.grouping.patches import Patches

_NEIGHBOURS = 10
_PLANE_NEIGHBOURS = 8
_LINK = 2.0  # lengths are in patch spacings
_EVEN_GAP = 0.57  # to the nearest point; 0.47 where points are placed at random
_EVENING_VOXEL = 1.8
_REACH = 1.6
_LARGEST_TURN_DEG = 15
_LARGEST_STEP = 0.35
_LARGEST_CURVATURE = 0.2
_SMALLEST_REGION = 3  # patches, or in a dense scan:
_SMALLEST_SHARE = 0.001
_SHARED_BORDER = 4.0


def grow_leaves(points: Float[np.ndarray, "patches 3"]) -> Int[np.ndarray, " patches"]:
    """The leaf of each point, numbered from 0."""
    patches = Patches.of(points, _NEIGHBOURS)
    if np.median(patches.distances[:, 0]) > _EVEN_GAP:
        return _grow(patches)
    # Randomly placed points leave gaps that would part a leaf; their voxels' means do not.
    cells, cell = voxel_means(patches.points, _EVENING_VOXEL)
    return _grow(Patches.of(cells, _NEIGHBOURS))[cell]


def _grow(patches: Patches) -> Int[np.ndarray, " patches"]:
    normals, curvature = patches.planes(_PLANE_NEIGHBOURS)
    flat = curvature < _LARGEST_CURVATURE
    smooth = (
        (patches.distances < _LINK)
        & (np.abs(patches.facing(normals)) > np.cos(np.radians(_LARGEST_TURN_DEG)))
        & (np.abs(patches.steps(normals)) < _LARGEST_STEP)
        & flat[:, None]
        & flat[patches.neighbours]
    )
    smallest = max(_SMALLEST_REGION, _SMALLEST_SHARE * len(patches))
    return patches.join(patches.grow(patches.connect(smooth), smallest, _REACH), _SHARED_BORDER)
