"""KD-tree queries and what follows directly from them."""

import os

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

_QUERIES_PER_THREAD = 1200  # with fewer, starting one costs more than it saves
# A batch runs a worker on each core, and tells them so through this variable.
_MOST_THREADS = 1 if os.environ.get("OMP_NUM_THREADS") == "1" else min(os.cpu_count() or 1, 4)


def nearest(
    points: Float[np.ndarray, "points dims"],
    queries: Float[np.ndarray, "queries dims"],
    k: int,
    reach: float = np.inf,
) -> tuple[Float[np.ndarray, "queries k"], Int[np.ndarray, "queries k"]]:
    """Distances to, and indices of, the k nearest points; the nearest fills any spare slots.

    A point beyond `reach` has an infinite distance, and no valid index.
    """
    tree = KDTree(points, leafsize=16, balanced_tree=False, compact_nodes=False)
    workers = min(max(len(queries) // _QUERIES_PER_THREAD, 1), _MOST_THREADS)
    distance, index = tree.query(queries, k, distance_upper_bound=reach, workers=workers)
    distance, index = distance.reshape(-1, k), index.reshape(-1, k)
    if len(points) < k:
        distance[:, len(points) :] = distance[:, :1]
        index[:, len(points) :] = index[:, :1]
    return distance, index


def point_spacing(points: Float[np.ndarray, "points 3"], probes: int = 4096) -> float:
    """Side of the square of surface that one point stands for, robust to uneven sampling."""
    queries = points[:: max(1, len(points) // probes)]
    neighbours = max(1, min(8, len(points) - 1))
    distance, _ = nearest(points, queries, neighbours + 1)
    return float(spacing_within(np.median(distance[:, -1]), neighbours + 0.5))


def spacing_on(area: float, count: int) -> float:
    """The point spacing of `count` points that are spread over a surface."""
    return float(np.sqrt(area / count))


def spacing_within(
    radius: Float[np.ndarray, "*points"] | float, count: float
) -> Float[np.ndarray, "*points"]:
    """The point spacing of a surface that has `count` points within `radius` of a place."""
    return radius * np.sqrt(np.pi / count)


def local_axes(
    points: Float[np.ndarray, "points 3"], neighbours: Int[np.ndarray, "places k"]
) -> tuple[Float[np.ndarray, "places 3"], Float[np.ndarray, "places 3 3"]]:
    """Each neighbourhood's variances, rising, and their axes as rows. The first is its normal."""
    offsets = points.take(neighbours, axis=0)
    offsets -= np.einsum("nki->ni", offsets)[:, None] / neighbours.shape[1]
    scatter, axes = np.linalg.eigh(offsets.mT @ offsets)
    return np.maximum(scatter / neighbours.shape[1], 1e-30), axes.mT


def components(
    count: int, first: Int[np.ndarray, " edges"], second: Int[np.ndarray, " edges"]
) -> Int[np.ndarray, " count"]:
    """Connected component of each node, numbered from 0."""
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def group_means(
    values: Float[np.ndarray, "points channels"], group: Int[np.ndarray, " points"]
) -> Float[np.ndarray, "groups channels"]:
    """Mean of the values in each group; empty groups are zero."""
    sums = np.stack([np.bincount(group, column) for column in values.T], axis=1)
    return sums / np.maximum(np.bincount(group), 1)[:, None]
