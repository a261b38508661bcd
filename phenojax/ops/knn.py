"""Nearest neighbours."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from phenojax.geometry.neighbours import nearest
from phenojax.ops.backend import AnyArray, Backend, default_backend, search_on_host

TILE = 512  # queries whose distances to every point are in memory at once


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
        return best_columns(jnp.where(mask, -jnp.square(points - query).sum(-1), -jnp.inf), k)

    return jax.lax.map(search, queries, batch_size=TILE)


def best_columns(scores: Float[Array, " columns"], k: int) -> Int[Array, " k"]:
    """The k highest, highest first. The highest stands in for any that are minus infinity."""
    # Without the barrier, XLA on CPU turns a sliced top_k into a full sort.
    best, index = jax.lax.optimization_barrier(jax.lax.top_k(scores, min(k, len(scores))))
    index = jnp.where(best > -jnp.inf, index, index[0])
    return jnp.concatenate([index, jnp.full(k - len(index), index[0])])
