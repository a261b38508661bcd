"""Which way a plant grows, from its shape alone.

Each tip of the plant is scored as the stem base: paths from the true base fan out along the
branches without doubling back, and begin with a bare stem that points at the plant's middle.
`benchmarks/scene.py --fit` fits the weights.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from phenojax.geometry.downsampled import Downsampled
from phenojax.geometry.polylines import unit

_POINTS = 2000
_TIPS = 24
_LINK_SPACINGS = 2.2
_FOOT_SHARES = (0.08, 0.2)  # of the longest path from the tip
_SAME_DIRECTION = np.cos(np.radians(30))

# In the order of `_describe_tips`.
BASE_WEIGHTS = np.concatenate(
    [
        [-6.98, -2.9, 3.6, -11.81, 7.3, -12.62, 0.11, 7.07, 8.05],  # the whole plant
        [0.99, -1.15, -0.15, 1.36, -0.25],  # the short foot
        [1.12, -1.75, -2.74, -0.43, -0.21],  # the long foot
        [1.35, 7.31, -3.34, -7.86],  # the outline
    ]
)
DIRECTION_WEIGHTS = np.array([0.11, 0.91, 0.06, -0.09])


@dataclass(frozen=True)
class Tips:
    """The candidates for the stem base."""

    points: Float[np.ndarray, "tips 3"]
    features: Float[np.ndarray, "tips features"]
    directions: Float[np.ndarray, "tips cues 3"]  # where each cue says up is, seen from that tip


def plant_up(points: Float[np.ndarray, "points 3"]) -> tuple[Float[np.ndarray, "3"], float]:
    """The direction, and the chance that it starts from the right end of the plant."""
    tips = find_tips(points)
    scores = tips.features @ BASE_WEIGHTS
    chance = np.exp(scores - np.logaddexp.reduce(scores))
    ups = unit(DIRECTION_WEIGHTS @ tips.directions)
    up = ups[chance.argmax()]
    return up, float(chance[ups @ up > _SAME_DIRECTION].sum())


def find_tips(points: Float[np.ndarray, "points 3"]) -> Tips:
    surface = Downsampled.of(points, _POINTS)
    cloud = surface.points
    graph = _connected_graph(surface)
    tips = _tip_indices(cloud)
    paths, parents = dijkstra(graph, indices=tips, return_predecessors=True)
    features, directions = _describe_tips(surface, np.array(tips), paths, parents)
    return Tips(cloud[tips], features, directions)


def _tip_indices(points: Float[np.ndarray, "points 3"]) -> list[int]:
    """Points far from the middle and from each other."""
    outwards = np.linalg.norm(points - points.mean(axis=0), axis=1)
    gap, tips = outwards, []
    for _ in range(_TIPS):
        tips.append(int((gap * outwards**1.5).argmax()))
        gap = np.minimum(gap, np.linalg.norm(points - points[tips[-1]], axis=1))
    return tips


def _connected_graph(surface: Downsampled) -> csr_array:
    """Near neighbours, and the shortest bridges over the gaps that occlusion leaves."""
    points, count = surface.points, len(surface.points)
    linked = surface.distances < _LINK_SPACINGS * surface.spacing
    first, second = np.nonzero(linked)[0], surface.neighbours[linked]
    piece = surface.pieces(linked)
    joined = piece == 0
    gap, source = np.full(count, np.inf), np.zeros(count, int)
    newest = np.flatnonzero(joined)
    bridges = []
    while len(outside := np.flatnonzero(~joined)):  # Prim's algorithm, a piece at a time
        distances = cdist(points[outside], points[newest])
        closer = distances.min(axis=1) < gap[outside]
        gap[outside[closer]] = distances[closer].min(axis=1)
        source[outside[closer]] = newest[distances[closer].argmin(axis=1)]
        target = outside[gap[outside].argmin()]
        bridges.append((source[target], target))
        newest = np.flatnonzero(piece == piece[target])
        joined[newest] = True
    first, second = np.concatenate([[first, second], np.array(bridges, int).reshape(-1, 2).T], 1)
    lengths = np.linalg.norm(points[first] - points[second], axis=1)
    graph = csr_array((lengths, (first, second)), (count, count))
    return graph.maximum(graph.T)


def _describe_tips(
    surface: Downsampled,
    tips: Int[np.ndarray, " tips"],
    path: Float[np.ndarray, "tips points"],
    parent: Int[np.ndarray, "tips points"],
) -> tuple[Float[np.ndarray, "tips features"], Float[np.ndarray, "tips cues 3"]]:
    """The features of each tip, and the cues for up if it is the base."""
    points = surface.points - surface.points.mean(axis=0)
    base = points[tips]
    covariance = np.cov(points.T, bias=True)
    size = np.sqrt(np.trace(covariance))
    reach = cdist(base, points)
    to_middle = unit(-base)
    # The route that most of the plant shares is the main stem.
    carried = np.array([_carried_share(row) for row in parent])
    parent = np.where(parent < 0, tips[:, None], parent)
    steps = points - points.take(parent, axis=0)
    trunk = unit(((carried * carried)[:, None] @ steps)[:, 0])
    body = unit(to_middle @ covariance @ covariance)  # its long axis
    up = unit(to_middle + trunk)
    height = up @ points.T - np.vecdot(up, base)[:, None]
    lowest, span = height.min(axis=1), np.ptp(height, axis=1)
    climb = height - np.take_along_axis(height, parent, axis=1)
    flow = np.sqrt(carried) * climb
    rods, sheets, facing = surface.rodness**2, surface.sheetness**2, up @ surface.normals.T
    features = [
        path.mean(axis=1) / reach.mean(axis=1),
        path.mean(axis=1) / size,
        reach.mean(axis=1) / size,
        -lowest / span,
        (height.mean(axis=1) - lowest) / span,
        np.vecdot(to_middle, trunk),
        np.minimum(flow, 0).sum(axis=1) / (np.abs(flow).sum(axis=1) + 1e-300),
        np.average((up @ surface.tangents.T) ** 2, axis=1, weights=rods + 1e-9),
        np.average(facing**2, axis=1, weights=sheets + 1e-9),
    ]
    for share in _FOOT_SHARES:
        foot = path <= np.maximum(share * path.max(axis=1, keepdims=True), 2 * surface.spacing)
        weights = foot / foot.sum(axis=1, keepdims=True)
        heading = unit(weights @ points - base)
        along = heading @ points.T - np.vecdot(heading, base)[:, None]
        sideways = np.vecdot(weights, reach**2 - along**2).clip(0)
        features += [
            np.vecdot(heading, up),
            np.log((np.sqrt(sideways) + surface.spacing / 2) / size),
            weights @ surface.sheetness,
            np.log(foot.mean(axis=1)),
            np.log((height <= (lowest + share * span)[:, None]).mean(axis=1)),
        ]
    nearness = 1 / np.where(reach > 0, reach, np.inf)
    spokes = (nearness @ points - nearness.sum(axis=1, keepdims=True) * base) / len(points)
    features += [
        np.vecdot(body, up),
        np.linalg.norm(spokes, axis=1),
        np.log(span / size),
        np.vecdot(carried**2, climb) / span,
    ]
    leaves = unit((sheets * np.sign(facing)) @ surface.normals)
    return np.stack(features, axis=1), np.stack([to_middle, trunk, leaves, body], axis=1)


def _carried_share(parent: Int[np.ndarray, " points"]) -> Float[np.ndarray, " points"]:
    """The share of all points whose path runs through each point."""
    count = len(parent)
    carried = np.ones(count + 1)
    ancestor = np.append(np.where(parent < 0, count, parent), [count])  # the last slot is a sink
    while (ancestor < count).any():  # each round doubles the generations that are counted
        carried += np.bincount(ancestor, carried, count + 1)
        ancestor = ancestor[ancestor]
    return carried[:count] / count
