"""Exact farthest-point sampling on the host, many picks at a time.

A point's gap is its squared distance to the nearest pick. Ranks order the gaps without ties.
"""

from functools import partial

import numpy as np
from jaxtyping import Float, Float32, Int, Int64
from scipy.spatial import KDTree

_POINTS_PER_LEAF = 256
_ONE_BY_ONE = 256  # the first picks reach so far that no search saves work
_CANDIDATES_PER_PICK = 2  # that a round chooses among, for each pick before it

_tree = partial(KDTree, leafsize=16, balanced_tree=False)


def farthest_order(
    points: Float[np.ndarray, "points 3"], count: int, start: int = 0
) -> Int[np.ndarray, " count"]:
    """Indices of points that are each the farthest from those before them.

    `start` picks the first one, but is not its index: it counts along the leaves of a k-d tree.
    """
    if len(points) < 2:
        return np.zeros(count, np.int64)
    depth = int(np.clip(np.log2(len(points) / _POINTS_PER_LEAF), 1, 9))
    points = np.asarray(points, np.float32)
    order = _leaf_order(points, np.arange(len(points)), depth)
    columns = np.ascontiguousarray(points.take(order, axis=0).T)
    picks, gaps = _pick_one_by_one(columns, min(count, _ONE_BY_ONE), start % len(points))
    if count > len(picks):
        picks = np.concatenate([picks, _pick_in_rounds(columns, gaps, count - len(picks))])
    return order[picks]


def _leaf_order(
    points: Float32[np.ndarray, "points 3"], node: Int[np.ndarray, " held"], depth: int
) -> Int[np.ndarray, " held"]:
    """Neighbours come close together in memory. The order also decides every tie."""
    if depth == 0 or len(node) == 1:
        return node
    columns = np.ascontiguousarray(points.take(node, axis=0).T)
    along = columns[np.ptp(columns, axis=1).argmax()]
    below = along < along.cumsum()[-1] / np.float32(len(node))
    middle = int(below.sum())
    left, right = np.flatnonzero(~below[:middle]), middle + np.flatnonzero(below[middle:])[::-1]
    node[left], node[right] = node[right], node[left]
    halves = np.split(node, [min(max(middle, 1), len(node) - 1)])
    return np.concatenate([_leaf_order(points, half, depth - 1) for half in halves])


def _pick_one_by_one(
    columns: Float32[np.ndarray, "3 points"], count: int, start: int
) -> tuple[Int[np.ndarray, " count"], Float32[np.ndarray, " points"]]:
    picks, gaps = [start], np.full(columns.shape[1], np.inf, np.float32)
    for _ in range(count):
        np.minimum(gaps, _squared(columns - columns[:, picks[-1], None]), out=gaps)
        picks.append(int(gaps.argmax()))
    return np.array(picks[:count], int), gaps


def _pick_in_rounds(
    columns: Float32[np.ndarray, "3 points"], gaps: Float32[np.ndarray, " points"], count: int
) -> Int[np.ndarray, " count"]:
    """Gaps only shrink, so the other points can wait while a candidate's gap beats them all."""
    tree, ranks = _tree(columns.T), _ranks(gaps, np.arange(len(gaps)))
    picked = np.zeros(0, np.int64)  # their ranks when they were picked
    while len(picked) < count and (widest := gaps.max()) > 0:
        waiting = max(len(gaps) - _CANDIDATES_PER_PICK * (_ONE_BY_ONE + len(picked)), 0)
        candidates = np.argpartition(ranks, waiting)[waiting:]
        # A round ends at half of its widest gap, so that few of its picks reach any one point.
        candidates = candidates[gaps[candidates] >= widest / 2]
        reach = 1.001 * np.sqrt(widest)
        new = _round(columns.take(candidates, axis=1), ranks[candidates], reach)
        if len(picked := np.concatenate([picked, new])) < count:
            places = columns.take(_indices(new), axis=1)
            pairs = _tree(places.T).sparse_distance_matrix(tree, reach, output_type="ndarray")
            offsets = columns.take(pairs["j"], axis=1) - places.take(pairs["i"], axis=1)
            np.minimum.at(gaps, pairs["j"], _squared(offsets))
            ranks = _ranks(gaps, np.arange(len(gaps)))
    in_order = _indices(np.sort(picked)[::-1][:count])
    return np.pad(in_order, (0, count - len(in_order)))


def _round(
    columns: Float32[np.ndarray, "3 candidates"],
    ranks: Int64[np.ndarray, " candidates"],
    reach: float,
) -> Int64[np.ndarray, " picks"]:
    """A candidate is sure to be picked if it lies in the gap of none that ranks higher."""
    first, second = _tree(columns.T).query_pairs(reach, output_type="ndarray").T
    apart = _ranks(_squared(columns.take(first, axis=1) - columns.take(second, axis=1)), 0)
    indices, least, picked = _indices(ranks), ranks.min(), []
    while (sure := ranks >= least).any():
        one, other = ranks[first], ranks[second]
        rivals = (np.minimum(one, other) >= least) & (apart - 2**31 < np.maximum(one, other))
        lower = np.where(one < other, first, second)[rivals]
        first, second, apart = (first + second)[rivals] - lower, lower, apart[rivals]
        sure[second] = False
        picked.append(ranks[sure])
        reached = second[sure[first]]
        np.minimum.at(ranks, reached, apart[sure[first]] - indices[reached])
        ranks[sure] = least - 1
    return np.concatenate(picked)


def _squared(offsets: Float32[np.ndarray, "3 points"]) -> Float32[np.ndarray, " points"]:
    x, y, z = np.square(offsets, out=offsets)
    return x + y + z


def _ranks(
    gaps: Float32[np.ndarray, " points"], indices: Int[np.ndarray, " points"] | int
) -> Int64[np.ndarray, " points"]:
    """Integers that sort as the gaps do. Of equal gaps, the first point's ranks highest."""
    return (gaps.view(np.int32).astype(np.int64) << 32) - indices


def _indices(ranks: Int64[np.ndarray, " points"]) -> Int[np.ndarray, " points"]:
    return -ranks & (2**32 - 1)
