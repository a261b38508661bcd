"""Fruit by distance; and pods, which touch, by the solid that each surface encloses."""

import numpy as np
from jaxtyping import Float, Int

from phenojax.geometry.neighbours import components, nearest, point_spacing
from phenojax.geometry.voxels import voxel_means
from phenojax.grouping.patches import Patches, typical_size

_NEIGHBOURS = 12
_PLANE_NEIGHBOURS = 9
_LINK = 2.2  # lengths are in patch spacings
_TRIAL_DEPTHS = np.geomspace(0.7, 16, 14)
_PROBES = 200
_DEPTH = 0.8  # of half the thickness, so that balls pass the waists between seeds
_BALL_CELL = 0.5  # of that depth, as is the clearance
_LEAST_CLEARANCE = 0.7
_BALL_NEIGHBOURS = 14
_OVERLAP = 0.68
_SMALLEST_POD = 25  # patches, or of a typical pod's:
_SMALLEST_SHARE = 0.2
_COARSENING = 1.25
_COARSEST_CURVATURE = 0.04
_PAST_FLATTEST = 1.15  # noise looks curved too, but less so in larger patches
_FEWEST_CELLS = 200
_ORIENTING_ROUNDS = 4


def group_by_distance(points: Float[np.ndarray, "patches 3"]) -> Int[np.ndarray, " patches"]:
    """The connected piece of each evenly thinned point, numbered from 0."""
    patches = Patches.of(points, _NEIGHBOURS)
    return patches.connect(patches.distances < _LINK)


def separate_pods(points: Float[np.ndarray, "patches 3"]) -> Int[np.ndarray, " patches"]:
    """The pod of each evenly thinned point, numbered from 0.

    Works on patches as large as a pod's curvature allows: smaller ones show mostly noise.
    """
    cells, cell = points, np.arange(len(points))
    size, flattest = point_spacing(points, _PROBES) / _COARSENING, np.inf
    while len(cells) > _FEWEST_CELLS and size > 0:
        size *= _COARSENING
        coarser, member = voxel_means(points, size)
        around = coarser[nearest(coarser, coarser[:: len(coarser) // _PROBES + 1], _NEIGHBOURS)[1]]
        around -= around.mean(axis=1, keepdims=True)
        scatter = np.linalg.eigvalsh(around.transpose(0, 2, 1) @ around)
        curvature = np.median(scatter[:, 0] / (scatter.sum(axis=1) + 1e-300))
        flattest = min(flattest, curvature)
        if curvature > max(_COARSEST_CURVATURE, _PAST_FLATTEST * flattest):
            break
        cells, cell = coarser, member
    return _solids(cells)[cell]


def _solids(points: Float[np.ndarray, "patches 3"]) -> Int[np.ndarray, " patches"]:
    """Puts an empty ball under each patch; overlapping balls lie in one pod.

    Where two pods touch, their surfaces run together, but no ball fits through the contact.
    """
    patches = Patches.of(points, _NEIGHBOURS)
    inward = -_outward_normals(patches)
    depth = _DEPTH * _half_thickness(patches, inward)
    balls, ball = voxel_means(patches.points + depth * inward, _BALL_CELL * depth)
    clearance = nearest(patches.points, balls, 1)[0][:, 0]
    roomy = np.flatnonzero(clearance > _LEAST_CLEARANCE * depth)
    if not len(roomy):
        return patches.connect(patches.distances < _LINK)
    distances, others = nearest(balls[roomy], balls[roomy], _BALL_NEIGHBOURS)
    radius = clearance[roomy].clip(max=depth)
    overlap = distances < _OVERLAP * (radius[:, None] + radius[others])
    solid = len(roomy) + np.arange(len(balls))
    solid[roomy] = components(len(roomy), np.nonzero(overlap)[0], others[overlap])
    regions = solid[ball]
    sizes = np.bincount(regions)
    smallest = max(_SMALLEST_POD, _SMALLEST_SHARE * typical_size(sizes))
    return patches.grow(regions, smallest, _LINK)


def _half_thickness(patches: Patches, inward: Float[np.ndarray, "patches 3"]) -> float:
    """The typical depth down to which the distance from the surface keeps growing."""
    probes = np.s_[:: len(patches) // _PROBES + 1]
    places = patches.points[probes] + _TRIAL_DEPTHS[:, None, None] * inward[probes]
    clearance = nearest(patches.points, places.reshape(-1, 3), 1)[0].reshape(len(places), -1)
    inside = np.logical_and.accumulate(clearance > 0.8 * _TRIAL_DEPTHS[:, None])
    return max(float(np.median((clearance * inside).max(axis=0))), 1.0)


def _outward_normals(patches: Patches) -> Float[np.ndarray, "patches 3"]:
    """The surface falls away from an outward normal; neighbours on the same sheet vote on it."""
    normals, _ = patches.planes(_PLANE_NEIGHBOURS)
    steps = patches.steps(normals)
    facing = patches.facing(normals)
    votes = facing * facing * facing * (np.abs(steps) < patches.distances / 2)
    bulge, total = -steps.mean(axis=1), 1 + np.abs(votes).sum(axis=1)
    for _ in range(_ORIENTING_ROUNDS):
        bulge = (bulge + np.einsum("nk,nk->n", votes, bulge[patches.neighbours])) / total
    return normals * np.copysign(np.float32(1), bulge)[:, None]
