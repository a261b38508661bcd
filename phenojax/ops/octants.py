"""The nearest neighbour in each of eight directions."""

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from phenojax.ops.gather import gather


def octant_neighbours(
    points: Float[Array, "batch points 3"], nearest: Int[Array, "batch points k"], radius: float
) -> Int[Array, "batch points 8"]:
    """Slot 4[dx > 0] + 2[dy > 0] + [dz > 0] holds the nearest other point in that octant.

    Only the `nearest` points, nearest first, within the radius count. An empty octant holds the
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
