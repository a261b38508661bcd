"""Farthest-point sampling."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from phenojax.geometry.farthest import farthest_order
from phenojax.ops.backend import AnyArray, Backend, default_backend, search_on_host


def farthest_points(
    points: Float[AnyArray, "batch points 3"],
    mask: Bool[AnyArray, "batch points"],
    count: int,
    backend: Backend | None = None,
) -> Int[AnyArray, "batch count"]:
    """Unmasked points, each the farthest from those before it, so any prefix is an even sample.

    The back ends start from different points. Slots beyond the unmasked points repeat one.
    """
    if (backend or default_backend()) == "kdtree":
        shape = (len(points), count)
        return search_on_host(partial(_kdtree_farthest, count=count), shape, points, mask)
    return jax.vmap(partial(_scanned_farthest, count=count))(points, mask)


def _kdtree_farthest(
    points: Float[np.ndarray, "points 3"], mask: Bool[np.ndarray, " points"], count: int
) -> Int[np.ndarray, " count"]:
    valid = np.flatnonzero(mask)
    if not len(valid):
        return np.zeros(count, np.int32)
    return np.resize(valid[farthest_order(points[valid], min(count, len(valid)))], count)


def _scanned_farthest(
    points: Float[Array, "points 3"], mask: Bool[Array, " points"], count: int
) -> Int[Array, " count"]:
    columns = points.T

    def pick(gaps: Float[Array, " points"], _: None) -> tuple[Array, Array]:
        index = jnp.argmax(gaps)
        return jnp.minimum(gaps, jnp.square(columns - columns[:, index, None]).sum(0)), index

    return jax.lax.scan(pick, jnp.where(mask, jnp.inf, -1.0), length=count)[1]
