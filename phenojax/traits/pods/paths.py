"""The soybean paper's pod sizes: shortest paths over the surface between principal extremes."""

import numpy as np
from jaxtyping import Float
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from phenojax.geometry.frame import aligned
from phenojax.geometry.neighbours import nearest

_MOST_POINTS = 1500
_NEIGHBOURS = 16  # the paper does not state its graph
_SECTIONS = 5


def path_sizes(points: Float[np.ndarray, "points 3"]) -> dict[str, float]:
    """Length between the first axis's ends; width as the longest path across five sections.

    A size is missing where the surface is in pieces, so that no path exists.
    """
    points, _ = aligned(points, _MOST_POINTS)
    k = min(_NEIGHBOURS + 1, len(points))
    distance, index = nearest(points, points, k)
    graph = csr_array((distance.ravel(), index.ravel(), k * np.arange(len(points) + 1)))
    pairs = [(0, len(points) - 1)]
    cuts = np.linspace(points[0, 0], points[-1, 0], _SECTIONS + 1)[1:-1]
    for rows in np.split(np.arange(len(points)), np.searchsorted(points[:, 0], cuts)):
        if len(rows):
            across = points[rows, 1:]
            pairs += zip(rows[across.argmin(axis=0)], rows[across.argmax(axis=0)], strict=True)
    starts, ends = np.transpose(pairs)
    paths = dijkstra(graph, directed=False, indices=starts)[np.arange(len(pairs)), ends]
    sizes = {"length_mm": paths[0], "width_mm": paths[1:][np.isfinite(paths[1:])].max(initial=0)}
    return {name: float(size) for name, size in sizes.items() if 0 < size < np.inf}
