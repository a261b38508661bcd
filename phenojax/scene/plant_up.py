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

from phenojax.scene.surface import Surface

_POINTS = 2000
_TIPS = 24
_LINK_SPACINGS = 2.2
_FOOT_SHARES = (0.08, 0.2)  # of the longest path from the tip
_SAME_DIRECTION = np.cos(np.radians(30))

# In the order of `_describe_tip`: the whole plant, each of the two feet, the plant's outline.
BASE_WEIGHTS = np.concatenate([[-6.98, -2.9, 3.6, -11.81, 7.3, -12.62, 0.11, 7.07, 8.05], [0.99, -1.15, -0.15, 1.36, -0.25], [1.12, -1.75, -2.74, -0.43, -0.21], [1.35, 7.31, -3.34, -7.86]])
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
    ups = _unit(DIRECTION_WEIGHTS @ tips.directions)
    up = ups[chance.argmax()]
    return up, float(chance[ups @ up > _SAME_DIRECTION].sum())


def find_tips(points: Float[np.ndarray, "points 3"]) -> Tips:
    surface = Surface.thinned(points, _POINTS)
    cloud = surface.points
    graph = _connected_graph(surface)
    tips = _tip_indices(cloud)
    paths, parents = dijkstra(graph, indices=tips, return_predecessors=True)
    described = [_describe_tip(surface, *tip) for tip in zip(tips, paths, parents, strict=True)]
    features, directions = zip(*described, strict=True)
    return Tips(cloud[tips], np.array(features), np.array(directions))


def _tip_indices(points: Float[np.ndarray, "points 3"]) -> list[int]:
    """Points far from the middle and from each other."""
    outwards = np.linalg.norm(points - points.mean(axis=0), axis=1)
    gap, tips = outwards, []
    for _ in range(_TIPS):
        tips.append(int((gap * outwards**1.5).argmax()))
        gap = np.minimum(gap, np.linalg.norm(points - points[tips[-1]], axis=1))
    return tips


def _connected_graph(surface: Surface) -> csr_array:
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


def _describe_tip(
    surface: Surface,
    tip: int,
    path: Float[np.ndarray, " points"],
    parent: Int[np.ndarray, " points"],
) -> tuple[list[float], Float[np.ndarray, "cues 3"]]:
    """The features of one tip, and the cues for up if it is the base."""
    offsets = surface.points - surface.points[tip]
    reach = np.linalg.norm(offsets, axis=1)
    size = np.sqrt(offsets.var(axis=0).sum())
    to_middle = _unit(offsets.mean(axis=0))
    # The route that most of the plant shares is the main stem.
    carried = _carried_share(parent)
    steps = offsets - offsets[np.maximum(parent, 0)]
    steps[tip] = 0
    trunk = _unit((carried * carried) @ steps)
    body = _unit(np.linalg.matrix_power(np.cov(offsets.T), 2) @ to_middle)  # its long axis
    up = _unit(to_middle + trunk)
    height = offsets @ up
    span = np.ptp(height)
    climb = steps @ up
    features = [
        path.mean() / reach.mean(),
        path.mean() / size,
        reach.mean() / size,
        -height.min() / span,
        (height.mean() - height.min()) / span,
        to_middle @ trunk,
        np.sqrt(carried) @ np.minimum(climb, 0) / (np.sqrt(carried) @ np.abs(climb) + 1e-300),
        np.average((surface.tangents @ up) ** 2, weights=surface.rodness**2 + 1e-9),
        np.average((surface.normals @ up) ** 2, weights=surface.sheetness**2 + 1e-9),
    ]
    for share in _FOOT_SHARES:
        foot = path <= max(share * path.max(), 2 * surface.spacing)
        heading = _unit(offsets[foot].mean(axis=0))
        sideways = offsets[foot] - np.outer(offsets[foot] @ heading, heading)
        thickness = np.sqrt((sideways**2).sum(axis=1).mean()) + surface.spacing / 2
        low = height <= height.min() + share * span
        features += [
            heading @ up,
            np.log(thickness / size),
            surface.sheetness[foot].mean(),
            np.log(foot.mean()),
            np.log(low.mean()),
        ]
    spokes = _unit(offsets).mean(axis=0)
    features += [body @ up, np.linalg.norm(spokes), np.log(span / size), carried**2 @ climb / span]
    leaves = _unit((surface.sheetness**2 * np.sign(surface.normals @ up)) @ surface.normals)
    return features, np.array([to_middle, trunk, leaves, body])


def _carried_share(parent: Int[np.ndarray, " points"]) -> Float[np.ndarray, " points"]:
    """The share of all points whose path runs through each point."""
    count = len(parent)
    carried = np.ones(count + 1)
    ancestor = np.append(np.where(parent < 0, count, parent), count)  # the last slot is a sink
    while (ancestor < count).any():  # each round doubles the generations that are counted
        carried += np.bincount(ancestor, carried, count + 1)
        ancestor = ancestor[ancestor]
    return carried[:count] / count


def _unit(vectors: Float[np.ndarray, "*vectors 3"]) -> Float[np.ndarray, "*vectors 3"]:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-300)
