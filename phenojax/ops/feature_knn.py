"""Nearest neighbours in a space too wide for a KD-tree."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

_TILE = 128  # queries whose distances to every point fit the cache
_GROUP = 8
_FAR = 1e30


def feature_knn(
    features: Float[Array, "batch points channels"], mask: Bool[Array, "batch points"], k: int
) -> Int[Array, "batch points k"]:
    """As `knn`. Distances that agree to about one part in 30,000 count as tied."""
    count = features.shape[1]
    spare = -max(count, k * _GROUP) % _TILE + max(0, k * _GROUP - count)
    features = jnp.pad(jax.lax.stop_gradient(features), ((0, 0), (0, spare), (0, 0)))
    mask = jnp.pad(mask, ((0, 0), (0, spare)))

    def search_cloud(cloud: tuple[Array, Array]) -> Int[Array, "padded k"]:
        rows, valid = cloud
        lengths = jnp.where(valid, jnp.square(rows).sum(-1), _FAR)[:, None]

        def search_tile(queries: Float[Array, "channels tile"]) -> Int[Array, "tile k"]:
            # The terms nearly cancel, so TF32 or bfloat16 would choose other neighbours.
            products = jnp.matmul(rows, queries, precision="highest")
            squared = lengths + jnp.square(queries).sum(0) - 2 * products
            index = _smallest_by_groups(jnp.maximum(squared, 0), k)
            return jnp.where(valid[index], index, index[0]).T

        tiles = rows.reshape(-1, _TILE, rows.shape[-1]).swapaxes(1, 2)
        return jax.lax.map(search_tile, tiles).reshape(-1, k)

    return jax.lax.map(search_cloud, (features, mask))[:, :count]


def _smallest_by_groups(values: Float[Array, "rows columns"], k: int) -> Int[Array, "k columns"]:
    """The k smallest lie in the k groups with the smallest minima, so only those are searched.

    Every step runs across the columns at once, where XLA's `top_k` takes them one by one.
    """
    groups = _smallest(values.reshape(-1, _GROUP, values.shape[1]).min(1), k)
    rows = (groups[:, None] * _GROUP + jnp.arange(_GROUP)[:, None]).reshape(k * _GROUP, -1)
    best = _smallest(jnp.take_along_axis(values, rows, axis=0, mode="clip"), k)
    return jnp.take_along_axis(rows, best, axis=0, mode="clip")


def _smallest(values: Float[Array, "rows columns"], k: int) -> Int[Array, "k columns"]:
    """Floats from zero up sort as their bits do, and the lowest bits can carry the row."""
    row_bits = jnp.uint32((1 << (len(values) - 1).bit_length()) - 1)
    bits = jnp.abs(values).view(jnp.uint32)
    keys = (bits & ~row_bits) | jnp.arange(len(values), dtype=jnp.uint32)[:, None]

    def next_smallest(floor: Array, _: None) -> tuple[Array, Array]:
        key = (keys - floor).min(0) + floor  # keys below the floor wrap around to huge ones
        return key + 1, key

    found = jax.lax.scan(next_smallest, jnp.zeros_like(keys[0]), length=k)[1]
    return (found & row_bits).astype(jnp.int32)
