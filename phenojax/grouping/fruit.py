"""Fruit by distance; and pods, which touch, by the solid that each surface encloses."""

import numpy as np
from jaxtyping import Float, Int

from phenojax.geometry.neighbours import components, local_axes, nearest, point_spacing
from phenojax.geometry.voxels import voxel_means
from phenojax.grouping.graph import NeighbourGraph, typical_size

_NEIGHBOURS = 12
_PLANE_NEIGHBOURS = 9
_LINK = 2.2  # lengths are in point spacings
_TRIAL_DEPTHS = np.geomspace(0.7, 16, 14)
_PROBES = 200
_DEPTH = 0.8  # of half the thickness, so that balls pass the waists between seeds
_BALL_VOXEL = 0.5  # of that depth, as is the clearance
_LEAST_CLEARANCE = 0.7
_BALL_NEIGHBOURS = 14
_OVERLAP = 0.68
_SMALLEST_POD = 25  # points, or of a typical pod's:
_SMALLEST_SHARE = 0.2
_COARSENING = 1.25
_COARSEST_CURVATURE = 0.04
_PAST_FLATTEST = 1.15  # noise looks curved too, but less so in a coarser cloud
_FEWEST_VOXELS = 200
_ORIENTING_ROUNDS = 4


def group_by_distance(points: Float[np.ndarray, "points 3"]) -> Int[np.ndarray, " points"]:
    """The connected piece of each evenly thinned point, numbered from 0."""
    graph = NeighbourGraph.of(points, _NEIGHBOURS)
    return graph.connect(graph.distances < _LINK)


def separate_pods(points: Float[np.ndarray, "points 3"]) -> Int[np.ndarray, " points"]:
    """The pod of each evenly thinned point, numbered from 0.

    Downsamples as far as a pod's curvature allows: finer detail is mostly noise.
    """
    voxels, voxel = points, np.arange(len(points))
    size, flattest = point_spacing(points, _PROBES) / _COARSENING, np.inf
    while len(voxels) > _FEWEST_VOXELS and size > 0:
        size *= _COARSENING
        coarser, member = voxel_means(points, size)
        around = nearest(coarser, coarser[:: len(coarser) // _PROBES + 1], _NEIGHBOURS)[1]
        variances = local_axes(coarser, around)[0]
        curvature = np.median(variances[:, 0] / variances.sum(axis=1))
        flattest = min(flattest, curvature)
        if curvature > max(_COARSEST_CURVATURE, _PAST_FLATTEST * flattest):
            break
        voxels, voxel = coarser, member
    return _solids(voxels)[voxel]


def _solids(points: Float[np.ndarray, "points 3"]) -> Int[np.ndarray, " points"]:
    """Puts an empty ball under each point; overlapping balls lie in one pod.

    Where two pods touch, their surfaces run together, but no ball fits through the contact.
    """
    graph = NeighbourGraph.of(points, _NEIGHBOURS)
    inward = -_outward_normals(graph)
    depth = _DEPTH * _half_thickness(graph, inward)
    balls, ball = voxel_means(graph.points + depth * inward, _BALL_VOXEL * depth)
    clearance = nearest(graph.points, balls, 1)[0][:, 0]
    roomy = np.flatnonzero(clearance > _LEAST_CLEARANCE * depth)
    if not len(roomy):
        return graph.connect(graph.distances < _LINK)
    distances, others = nearest(balls[roomy], balls[roomy], _BALL_NEIGHBOURS)
    radius = clearance[roomy].clip(max=depth)
    overlap = distances < _OVERLAP * (radius[:, None] + radius[others])
    solid = len(roomy) + np.arange(len(balls))
    solid[roomy] = components(len(roomy), np.nonzero(overlap)[0], others[overlap])
    regions = solid[ball]
    sizes = np.bincount(regions)
    smallest = max(_SMALLEST_POD, _SMALLEST_SHARE * typical_size(sizes))
    return graph.grow(regions, smallest, _LINK)


def _half_thickness(graph: NeighbourGraph, inward: Float[np.ndarray, "points 3"]) -> float:
    """The typical depth down to which the distance from the surface keeps growing."""
    probes = np.s_[:: len(graph) // _PROBES + 1]
    places = graph.points[probes] + _TRIAL_DEPTHS[:, None, None] * inward[probes]
    clearance = nearest(graph.points, places.reshape(-1, 3), 1)[0].reshape(len(places), -1)
    inside = np.logical_and.accumulate(clearance > 0.8 * _TRIAL_DEPTHS[:, None])
    return max(float(np.median((clearance * inside).max(axis=0))), 1.0)


def _outward_normals(graph: NeighbourGraph) -> Float[np.ndarray, "points 3"]:
    """The surface falls away from an outward normal; neighbours on the same sheet vote on it."""
    normals, _ = graph.planes(_PLANE_NEIGHBOURS)
    steps = graph.steps(normals)
    facing = graph.facing(normals)
    votes = facing * facing * facing * (np.abs(steps) < graph.distances / 2)
    bulge, total = -steps.mean(axis=1), 1 + np.abs(votes).sum(axis=1)
    for _ in range(_ORIENTING_ROUNDS):
        bulge = (bulge + np.einsum("nk,nk->n", votes, bulge[graph.neighbours])) / total
    return normals * np.copysign(np.float32(1), bulge)[:, None]
