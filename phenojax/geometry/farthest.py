"""Farthest-point sampling on the host.

fpsample does it where it is installed. It has no wheel for Python 3.13, so NumPy can do it too,
and picks the same points in the same order.
"""

import numpy as np
from jaxtyping import Float, Float32, Int, Int64
from scipy.spatial import KDTree

try:
    import fpsample
except ModuleNotFoundError:
    fpsample = None

_POINTS_PER_BUCKET = 256
_CANDIDATES = 512  # the farthest points, among which each round picks


def farthest_order(
    points: Float[np.ndarray, "points 3"], count: int, start: int = 0
) -> Int[np.ndarray, " count"]:
    """Indices of points that are each the farthest from those before them.

    `start` picks the first one, but is not its index: it counts along the leaves of a k-d tree.
    """
    if len(points) < 2:
        return np.zeros(count, np.int64)
    depth = int(np.clip(np.log2(len(points) / _POINTS_PER_BUCKET), 1, 9))
    start %= len(points)
    if fpsample:
        return fpsample.bucket_fps_kdline_sampling(points, count, depth, start).astype(np.int64)
    points = np.asarray(points, np.float32)
    order = _leaf_order(points, np.arange(len(points)), depth)
    return order[_pick_in_rounds(points[order], count, start)]


def _leaf_order(
    points: Float32[np.ndarray, "points 3"], node: Int[np.ndarray, " held"], depth: int
) -> Int[np.ndarray, " held"]:
    """The order of fpsample's tree, which decides the first point and every tie."""
    if depth == 0 or len(node) == 1:
        return node
    columns = np.ascontiguousarray(points[node].T)
    along = columns[np.ptp(columns, axis=1).argmax()]
    below = along < along.cumsum()[-1] / np.float32(len(node))  # `mean` would round otherwise
    middle = int(below.sum())
    left, right = np.flatnonzero(~below[:middle]), middle + np.flatnonzero(below[middle:])[::-1]
    node[left], node[right] = node[right], node[left]
    halves = np.split(node, [min(max(middle, 1), len(node) - 1)])
    return np.concatenate([_leaf_order(points, half, depth - 1) for half in halves])


def _pick_in_rounds(points: Float32[np.ndarray, "points 3"], count: int, start: int) -> list[int]:
    """Gaps only shrink, so the other points can wait while a candidate's gap beats them all."""
    columns, tree = np.ascontiguousarray(points.T), KDTree(points, balanced_tree=False)
    ranks = _gap_ranks(columns - columns[:, start, None], np.arange(len(points)))
    picks, waiting = [start], max(len(points) - _CANDIDATES, 0)
    while True:
        candidates = np.argpartition(ranks, waiting)[waiting:]
        theirs, near, done = ranks[candidates], columns[:, candidates], len(picks)
        top = theirs.argmax()
        widest = np.int32((theirs[top] + candidates[top]) >> 32).view(np.float32)
        # A round ends at half of its widest gap, so that few of its picks reach any one point.
        least = max(theirs.min(), _ranks(np.asarray(widest / 4), len(points)))
        while len(picks) < count and theirs[best := theirs.argmax()] >= least:
            picks.append(candidates[best])
            np.minimum(theirs, _gap_ranks(near - near[:, best, None], candidates), out=theirs)
        if len(picks) >= count:
            return picks
        new, reach = points[picks[done:]], 1.001 * np.sqrt(widest)
        pairs = KDTree(new).sparse_distance_matrix(tree, reach, output_type="ndarray")
        offsets = columns.take(pairs["j"], axis=1) - new.T.take(pairs["i"], axis=1)
        np.minimum.at(ranks, pairs["j"], _gap_ranks(offsets, pairs["j"]))


def _gap_ranks(
    offsets: Float32[np.ndarray, "3 points"], indices: Int[np.ndarray, " points"]
) -> Int64[np.ndarray, " points"]:
    x, y, z = offsets * offsets
    return _ranks(x + y + z, indices)


def _ranks(
    squares: Float32[np.ndarray, "..."], indices: Int[np.ndarray, "..."] | int
) -> Int64[np.ndarray, "..."]:
    """Integers that sort as the squared gaps do. Of equal gaps, the first point's ranks highest."""
    return (squares.view(np.int32).astype(np.int64) << 32) - indices
