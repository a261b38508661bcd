"""The curve skeleton of thin, branching shapes: rings of equal distance from the lowest point."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.sparse import coo_array, csr_array, eye_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from phenojax.geometry.neighbours import components, group_means
from phenojax.geometry.polylines import unit

_HEADING_RINGS = 4  # an end's heading is taken over this many rings


@dataclass(frozen=True)
class Skeleton:
    """A graph with one vertex for each ring. It has loops where two axes touch."""

    centres: Float[np.ndarray, "rings 3"]
    edges: Int[np.ndarray, "edges 2"]
    fragment: Int[np.ndarray, " rings"]  # the connected piece that each ring is in
    is_end: Bool[np.ndarray, " rings"]
    headings: Float[np.ndarray, "rings 3"]  # at an end, the unit vector pointing out of it
    ring: Int[np.ndarray, " points"]  # of each input point

    def surroundings(self, hops: int) -> csr_array:
        """The matrix that averages a value over the rings within `hops` edges."""
        return _averaging(self.edges, len(self.centres), hops)


def skeletonize(points: Float[np.ndarray, "points 3"], link: float, step: float) -> Skeleton:
    """Joins points within `link` of each other and cuts the result into rings `step` wide."""
    tree = KDTree(points, balanced_tree=False, compact_nodes=False)
    first, second = np.ascontiguousarray(tree.query_pairs(link, output_type="ndarray").T)
    lengths = np.sqrt(sum((column[first] - column[second]) ** 2 for column in points.T.copy()))
    graph = coo_array((lengths, (first, second)), shape=(len(points),) * 2).tocsr()
    piece = connected_components(graph, directed=False)[1]
    by_height = np.lexsort((points[:, 2], piece))
    lowest = by_height[np.flatnonzero(np.diff(piece[by_height], prepend=-1))]
    level = (dijkstra(graph, directed=False, indices=lowest, min_only=True) / step).astype(int)

    within = level[first] == level[second]
    ring = components(len(points), first[within], second[within]).astype(np.int64)
    centres = group_means(points, ring)
    count = len(centres)
    first, second = first[~within], second[~within]
    rising = level[first] < level[second]
    lower, upper = ring[np.where(rising, first, second)], ring[np.where(rising, second, first)]
    edges = np.column_stack(np.divmod(np.unique(lower * count + upper), count))

    is_end = np.bincount(edges[:, 0], minlength=count) == 0
    is_end[ring[lowest]] = True
    fragment = np.empty(count, int)
    fragment[ring] = piece
    headings = centres - _averaging(edges, count, _HEADING_RINGS) @ centres
    return Skeleton(centres, edges, fragment, is_end, unit(headings), ring)


def _averaging(edges: Int[np.ndarray, "edges 2"], count: int, hops: int) -> csr_array:
    adjacent = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(count, count))
    one_hop = reached = (adjacent + adjacent.T + eye_array(count)).tocsr()
    for _ in range(hops - 1):
        reached = reached @ one_hop
    sizes = np.diff(reached.indptr)
    reached.data = np.repeat(1 / sizes, sizes)
    return reached
