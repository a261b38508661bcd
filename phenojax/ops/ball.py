"""Ball query."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int
from scipy.spatial import KDTree

from phenojax.ops.backend import AnyArray, Backend, default_backend, search_on_host
from phenojax.ops.knn import TILE, best_columns


def ball_query(
    points: Float[AnyArray, "batch points 3"],
    mask: Bool[AnyArray, "batch points"],
    centres: Int[AnyArray, "batch centres"],
    radius: float,
    k: int,
    backend: Backend | None = None,
) -> Int[AnyArray, "batch centres k"]:
    """Each centre, then up to k - 1 other points within the radius; it also fills spare slots.

    They are the first in a fixed shuffle, so they spread over the whole ball however dense it is.
    """
    rank = np.random.default_rng(0).permutation(points.shape[1])
    if (backend or default_backend()) == "kdtree":
        search = partial(_kdtree_balls, rank=rank, radius=radius, k=k)
        return search_on_host(search, (*centres.shape, k), points, mask, centres)
    return jax.vmap(partial(_tiled_balls, rank=rank, radius=radius, k=k))(points, mask, centres)


def _kdtree_balls(
    points: Float[np.ndarray, "points 3"],
    mask: Bool[np.ndarray, " points"],
    centres: Int[np.ndarray, " centres"],
    rank: Int[np.ndarray, " points"],
    radius: float,
    k: int,
) -> Int[np.ndarray, "centres k"]:
    order = np.argsort(rank)
    order = order[mask[order]]
    balls = np.repeat(centres[:, None], k, axis=1)
    open_rows = np.arange(len(centres))
    # Most balls fill up from a short prefix of the shuffle; only the rest look further.
    for prefix in (len(order) // 16, len(order) // 4, len(order)):
        pairs = KDTree(points[centres[open_rows]]).sparse_distance_matrix(
            KDTree(points[order[:prefix]], balanced_tree=False), radius, output_type="ndarray"
        )
        row, place = np.divmod(np.sort(pairs["i"] * len(rank) + pairs["j"]), len(rank))
        others = order[place] != centres[open_rows[row]]
        row, found = row[others], order[place[others]]
        slot = 1 + np.arange(len(row)) - np.searchsorted(row, row)
        balls[open_rows[row[slot < k]], slot[slot < k]] = found[slot < k]
        open_rows = open_rows[np.bincount(row, minlength=len(open_rows)) < k - 1]
    return balls


def _tiled_balls(
    points: Float[Array, "points 3"],
    mask: Bool[Array, " points"],
    centres: Int[Array, " centres"],
    rank: Int[np.ndarray, " points"],
    radius: float,
    k: int,
) -> Int[Array, "centres k"]:
    def search(centre: Int[Array, ""]) -> Int[Array, " k"]:
        inside = mask & (jnp.square(points - points[centre]).sum(-1) <= radius**2)
        return best_columns(jnp.where(inside, -rank, -jnp.inf).at[centre].set(1), k)

    return jax.lax.map(search, centres, batch_size=TILE)
