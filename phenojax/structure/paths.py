"""The best path up the skeleton from each vertex, for any worth of the vertices."""

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from phenojax.structure.skeleton import Skeleton

_BEND_TOLL = 0.3


def from_the_roots(parent: Int[np.ndarray, " vertices"]) -> Int[np.ndarray, " vertices"]:
    """An order in which each vertex comes after its parent."""
    count = len(parent)
    links = np.where(parent < 0, count, parent), np.arange(count)
    tree = csr_array((np.ones(count), links), shape=(count + 1, count + 1))
    return breadth_first_order(tree, count, return_predecessors=False)[1:]


class Paths:
    def __init__(self, skeleton: Skeleton, gain: Float[np.ndarray, " vertices"]) -> None:
        parent, count, order = skeleton.parent, len(gain), from_the_roots(skeleton.parent)[::-1]
        self.worth = (gain * skeleton.vertices.support).tolist()  # of the best path from each
        self._next, best = [-1] * count, [0.0] * count
        tolls = (_BEND_TOLL * np.maximum(skeleton.bend - 1, 0)).tolist()
        for vertex, below in zip(order.tolist(), parent[order].tolist(), strict=True):
            self.worth[vertex] += best[vertex]
            if below >= 0 and (offered := self.worth[vertex] - tolls[vertex]) > best[below]:
                best[below], self._next[below] = offered, vertex

    def best_from(self, vertex: int) -> list[int]:
        path = [vertex]
        while (vertex := self._next[vertex]) >= 0:
            path.append(vertex)
        return path
