import itertools

import numpy as np

from phenojax.geometry.arborescence import cheapest_arborescence


def is_forest(parents):
    nodes = np.arange(len(parents))
    for _ in parents:
        nodes = np.append(parents, -1)[nodes]
    return (nodes == -1).all()


def test_no_forest_is_cheaper():
    rng, count = np.random.default_rng(0), 5
    forests = np.array([*filter(is_forest, itertools.product(range(-1, count), repeat=count))])
    for _ in range(60):
        cost = np.where(
            rng.random((count, count + 1)) < 0.7, rng.random((count, count + 1)), np.inf
        )
        cost[:, -1] = rng.uniform(0.5, 3, count)
        child, parent = np.nonzero(np.isfinite(cost[:, :-1]))
        found = cheapest_arborescence(child, parent, cost[child, parent], cost[:, -1])
        assert is_forest(found)
        best = cost[np.arange(count), forests].sum(1).min()
        assert np.isclose(cost[np.arange(count), found].sum(), best)
