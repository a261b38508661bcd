"""Leaves by region growing: smooth regions first, then joined where they share a long border."""

import numpy as np
from jaxtyping import Float, Int

from phenojax.grouping.patches import Patches

_NEIGHBOURS = 10
_PLANE_NEIGHBOURS = 8
_LINK = 2.0  # lengths are in patch spacings
_REACH = 1.6
_LARGEST_TURN_DEG = 15
_LARGEST_STEP = 0.35
_LARGEST_CURVATURE = 0.2
_SMALLEST_REGION = 3  # patches, or in a dense scan:
_SMALLEST_SHARE = 0.001
_SHARED_BORDER = 4.0


def grow_leaves(points: Float[np.ndarray, "patches 3"]) -> Int[np.ndarray, " patches"]:
    """The leaf of each evenly thinned point, numbered from 0."""
    patches = Patches.of(points, _NEIGHBOURS)
    normals, curvature = patches.planes(_PLANE_NEIGHBOURS)
    flat = curvature < _LARGEST_CURVATURE
    smooth = (
        (patches.distances < _LINK)
        & (np.abs(patches.facing(normals)) > np.cos(np.radians(_LARGEST_TURN_DEG)))
        & (np.abs(patches.steps(normals)) < _LARGEST_STEP)
        & flat[:, None]
        & flat[patches.neighbours]
    )
    smallest = max(_SMALLEST_REGION, _SMALLEST_SHARE * len(points))
    return patches.join(patches.grow(patches.connect(smooth), smallest, _REACH), _SHARED_BORDER)
