"""Neighbours in space: the nearest, those in a ball, and the nearest in each octant."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int
from scipy.spatial import KDTree

from phenojax.geometry.neighbours import nearest
from phenojax.ops.backend import AnyArray, Backend, default_backend, search_on_host
from phenojax.ops.gather import gather

_TILE = 512  # queries whose distances to every point are in memory at once


def knn(
    points: Float[AnyArray, "batch points 3"],
    mask: Bool[AnyArray, "batch points"],
    queries: Float[AnyArray, "batch queries 3"],
    k: int,
    backend: Backend | None = None,
) -> Int[AnyArray, "batch queries k"]:
    """Each query's k nearest unmasked points, nearest first; the nearest fills spare slots."""
    if (backend or default_backend()) == "kdtree":
        shape = (*queries.shape[:2], k)
        return search_on_host(partial(_kdtree_knn, k=k), shape, points, mask, queries)
    return jax.vmap(partial(_tiled_knn, k=k))(points, mask, queries)


def _kdtree_knn(
    points: Float[np.ndarray, "points 3"],
    mask: Bool[np.ndarray, " points"],
    queries: Float[np.ndarray, "queries 3"],
    k: int,
) -> Int[np.ndarray, "queries k"]:
    valid = np.flatnonzero(mask)
    if not len(valid):
        return np.zeros((len(queries), k), np.int32)
    return valid[nearest(points[valid], queries, k)[1]]


def _tiled_knn(
    points: Float[Array, "points 3"],
    mask: Bool[Array, " points"],
    queries: Float[Array, "queries 3"],
    k: int,
) -> Int[Array, "queries k"]:
    def search(query: Float[Array, "3"]) -> Int[Array, " k"]:
        # Differences, not a matrix product: TF32 would reorder close neighbours.
        return _best_columns(jnp.where(mask, -jnp.square(points - query).sum(-1), -jnp.inf), k)

    return jax.lax.map(search, queries, batch_size=_TILE)


def _best_columns(scores: Float[Array, " columns"], k: int) -> Int[Array, " k"]:
    """The k highest, highest first. The highest stands in for any that are minus infinity."""
    # Without the barrier, XLA on CPU turns a sliced top_k into a full sort.
    best, index = jax.lax.optimization_barrier(jax.lax.top_k(scores, min(k, len(scores))))
    index = jnp.where(best > -jnp.inf, index, index[0])
    return jnp.concatenate([index, jnp.full(k - len(index), index[0])])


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
        return _best_columns(jnp.where(inside, -rank, -jnp.inf).at[centre].set(1), k)

    return jax.lax.map(search, centres, batch_size=_TILE)


def octant_neighbours(
    points: Float[Array, "batch points 3"], nearest: Int[Array, "batch points k"], radius: float
) -> Int[Array, "batch points 8"]:
    """Slot 4[dx > 0] + 2[dy > 0] + [dz > 0] holds the nearest other point in that octant.

    Only the `nearest` points, in that order, within the radius count. An empty octant holds the
    point itself.
    """
    k = nearest.shape[-1]
    x, y, z = (gather(points[..., axis], nearest) - points[..., axis, None] for axis in range(3))
    squared = x * x + y * y + z * z
    octant = jnp.where(
        (squared > 0) & (squared <= radius**2), 4 * (x > 0) + 2 * (y > 0) + (z > 0), 8
    )
    first = jnp.where(octant[..., None] == jnp.arange(8), jnp.arange(k)[:, None], k).min(2)
    found = jnp.take_along_axis(nearest, first, axis=-1, mode="clip")
    return jnp.where(first < k, found, jnp.arange(points.shape[1])[:, None])
