"""The cheapest rooted forest of a directed graph, by Chu, Liu and Edmonds's contraction."""

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components


def cheapest_arborescence(
    child: Int[np.ndarray, " links"],
    parent: Int[np.ndarray, " links"],
    cost: Float[np.ndarray, " links"],
    root_cost: Float[np.ndarray, " nodes"],
) -> Int[np.ndarray, " nodes"]:
    """Each node's parent, or -1 where it is cheaper as a root."""
    count = len(root_cost)
    child = np.append(child, np.arange(count))
    parent = np.append(parent, np.full(count, count))  # one more node bears all the roots
    cost, links = np.append(cost, root_cost), np.flatnonzero(child != parent)
    group, rounds = np.arange(count + 1), []
    while True:
        # Each group takes its cheapest link out. Cycles then become groups of their own.
        links = links[np.lexsort((cost[links], group[child[links]]))]
        tails = group[child[links]]
        chosen = links[np.flatnonzero(np.diff(tails, prepend=-1))]
        rounds.append((group, chosen))
        ends, size = (group[child[chosen]], group[parent[chosen]]), group.max() + 1
        graph = csr_array((np.ones(len(chosen)), ends), shape=(size, size))
        merged_size, merged = connected_components(graph, connection="strong")
        if merged_size == size:
            break
        paid = np.zeros(size)
        paid[ends[0]] = cost[chosen]
        cost[links] -= paid[tails]
        group = merged[group]
        links = links[group[child[links]] != group[parent[links]]]
    # A cycle opens at the member through which its group leaves.
    kept = np.zeros(0, int)
    for group, chosen in reversed(rounds):
        kept = np.append(kept, chosen[~np.isin(group[child[chosen]], group[child[kept]])])
    parents = np.empty(count, int)
    parents[child[kept]] = parent[kept]
    return np.where(parents == count, -1, parents)
