"""What a network is told about each point. None of it depends on the cloud's place or unit."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from phenojax import ops

_EPSILON = 1e-6
_NEAR = 7  # a point and the ring around it

Symmetric = tuple[Array, ...]  # xx, yy, zz, xy, xz, yz


class LocalShape(NamedTuple):
    spacing: Float[Array, "batch 1 1"]
    position: Float[Array, "batch points 3"]  # in spacings from the centroid
    normal: Float[Array, "batch points 6"]  # the outer product, which needs no sign
    features: Float[Array, "batch points features"]


def local_shape(
    points: Float[Array, "batch points 3"],
    mask: Bool[Array, "batch points"],
    neighbours: Int[Array, "batch points k"],
) -> LocalShape:
    """Moments of two neighbourhood sizes, in units of the cloud's own spacing."""
    # Slots first and axes apart: every sum below then runs over whole rows of points.
    slots = neighbours.swapaxes(1, 2)
    offsets = [ops.gather(points[..., axis], slots) - points[:, None, :, axis] for axis in range(3)]
    ring = jnp.sqrt(sum(jnp.square(axis[:, 1:_NEAR]) for axis in offsets)).mean(1)
    spacing = _typical(ring[..., None], mask)
    offsets = [jnp.clip(axis / spacing, -8, 8) for axis in offsets]
    near, _ = _moments([axis[:, :_NEAR] for axis in offsets])
    wide, normal = _moments(offsets)
    position = (points - ops.masked_mean(points, mask)) / spacing
    return LocalShape(spacing, position, jnp.stack(normal, -1), jnp.stack(near + wide, -1))


def place_in_plant(
    position: Float[Array, "batch points 3"], mask: Bool[Array, "batch points"]
) -> Float[Array, "batch points 5"]:
    """Position and distance from the axis in plant radii, and how coarsely the plant is sampled."""
    radius = _typical(jnp.linalg.norm(position, axis=-1, keepdims=True), mask)
    relative = jnp.clip(position / radius, -4, 4)
    from_axis = jnp.linalg.norm(relative[..., :2], axis=-1, keepdims=True)
    coarseness = jnp.broadcast_to(jnp.log(radius / 25), from_axis.shape)
    return jnp.concatenate([relative, from_axis, coarseness], -1)


def quadratic_form(matrix: Symmetric, x: Array, y: Array, z: Array) -> Array:
    xx, yy, zz, xy, xz, yz = matrix
    return xx * x * x + yy * y * y + zz * z * z + 2 * (xy * x * y + xz * x * z + yz * y * z)


def _typical(
    lengths: Float[Array, "batch points 1"], mask: Bool[Array, "batch points"]
) -> Float[Array, "batch 1 1"]:
    """The geometric mean, which a few far outliers do not move."""
    return jnp.exp(ops.masked_mean(jnp.log(lengths + _EPSILON), mask))


def _moments(offsets: list[Float[Array, "batch k points"]]) -> tuple[list[Array], Symmetric]:
    mean = [axis.mean(1) for axis in offsets]
    pairs = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))
    covariance = [(offsets[a] * offsets[b]).mean(1) - mean[a] * mean[b] for a, b in pairs]
    spread = jnp.maximum(sum(covariance[:3]), 0) + _EPSILON
    xx, yy, zz, xy, xz, yz = shape = tuple(entry / spread for entry in covariance)
    # The adjugate of a flat patch's covariance is its normal's outer product: no eigensolver.
    adjugate = (
        *(yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy),
        *(xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz),
    )
    breadth = jnp.maximum(sum(adjugate[:3]), 0) + 1e-4
    normal = tuple(entry / breadth for entry in adjugate)
    thickness = jnp.maximum(xx * adjugate[0] + xy * adjugate[3] + xz * adjugate[4], 0) / breadth
    invariants = [
        jnp.log(spread + 0.05),
        10 * breadth - 2,
        0.7 * jnp.log(thickness + 1e-3) + 2.5,
        3 * jnp.sqrt(sum(axis * axis for axis in mean)) - 1,
        5 * jnp.sqrt(jnp.maximum(quadratic_form(normal, *mean), 0)) - 1,
    ]
    directions = [2 * axis for axis in mean] + [3 * entry for entry in shape] + list(normal)
    return invariants + directions, normal
