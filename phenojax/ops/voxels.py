"""A sparse voxel grid: points to cells, 3D convolution on the cells in use, cells to points."""

import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from phenojax.ops.gather import gather, masked_mean, segment_mean

_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
_STENCIL = np.array(list(itertools.product((-1, 0, 1), repeat=3)))


class Grid(NamedTuple):
    """Cells are numbered by slot. The slot one past the last stands for every cell not in use."""

    coordinates: Int[Array, "batch cells 3"]
    used: Bool[Array, "batch cells"]
    stencil: Int[Array, "batch cells 27"]
    cell: Int[Array, "batch points"]  # the one nearest each point
    corners: Int[Array, "batch points 8"]
    corner_weights: Float[Array, "batch points 8"]
    overflow: Bool[Array, " batch"]  # whether cells had to be left out


def build_grid(
    points: Float[Array, "batch points 3"],
    mask: Bool[Array, "batch points"],
    resolution: int,
    capacity: int,
) -> Grid:
    """The cells around the points, in a cube that just holds the cloud's bounding sphere.

    If more than `capacity` are needed, those that weigh least in the interpolation are left out.
    """
    centred = jnp.where(mask[..., None], points - masked_mean(points, mask), 0)
    reach = jnp.linalg.norm(centred, axis=-1).max(1)[:, None, None] + 1e-9
    position = jnp.clip((centred / (2 * reach) + 0.5) * resolution, 0, resolution - 1)
    low = jnp.minimum(position.astype(jnp.int32), resolution - 2)
    fraction = (position - low)[:, :, None]
    weights = jnp.where(_CORNERS, fraction, 1 - fraction).prod(-1) * mask[..., None]

    side = resolution + 2  # a border, so that no stencil leaves the table
    strides = np.array([side * side, side, 1])
    corner_keys = ((low + 1) * strides).sum(-1, keepdims=True) + _CORNERS @ strides
    rows = jnp.arange(len(points))[:, None]
    mass = jnp.zeros((len(points), side**3)).at[rows[..., None], corner_keys].add(weights)
    heaviest, keys = jax.lax.optimization_barrier(jax.lax.top_k(mass, capacity))
    used = heaviest > 0
    slots = (
        jnp.full(mass.shape, capacity)
        .at[rows, keys]
        .set(jnp.where(used, jnp.arange(capacity), capacity))
    )
    keys = jnp.where(used, keys, strides.sum())
    nearest_key = ((jnp.round(position).astype(jnp.int32) + 1) * strides).sum(-1)
    return Grid(
        coordinates=keys[..., None] // strides % side - 1,
        used=used,
        stencil=jnp.where(
            used[..., None], gather(slots, keys[..., None] + _STENCIL @ strides), capacity
        ),
        cell=jnp.where(mask, gather(slots, nearest_key), capacity),
        corners=gather(slots, corner_keys),
        corner_weights=weights,
        overflow=(mass > 0).sum(1) > capacity,
    )


def voxelize(
    features: Float[Array, "batch points channels"], grid: Grid
) -> Float[Array, "batch cells channels"]:
    """Mean of the features in each cell; empty cells are zero."""
    return segment_mean(features, grid.cell, grid.used.shape[1] + 1)[0][:, :-1]


def devoxelize(
    cells: Float[Array, "batch cells channels"], grid: Grid
) -> Float[Array, "batch points channels"]:
    """Trilinear interpolation."""
    return (gather(_with_unused(cells), grid.corners) * grid.corner_weights[..., None]).sum(2)


@jax.custom_vjp
def convolve(
    cells: Float[Array, "batch cells channels"],
    kernel: Float[Array, "27*channels features"],
    stencil: Int[Array, "batch cells 27"],
) -> Float[Array, "batch cells features"]:
    """A 3 x 3 x 3 convolution in which every cell that is not in use is zero, before and after."""
    return (_patches(cells, stencil) @ kernel).reshape(*cells.shape[:2], -1)


def _convolve_backward(saved: tuple[Array, ...], cotangent: Array) -> tuple[Array, Array, None]:
    """Being neighbours is mutual, so both gradients come from one gather and no scatter."""
    cells, kernel, stencil = saved
    channels, features = cells.shape[-1], kernel.shape[-1]
    patches = _patches(cotangent, stencil[..., ::-1])
    transposed = kernel.reshape(27, channels, features).swapaxes(1, 2).reshape(-1, channels)
    by_channel = (cells.reshape(-1, channels).T @ patches).reshape(channels, 27, features)
    kernel_gradient = by_channel.swapaxes(0, 1).reshape(kernel.shape)
    return (patches @ transposed).reshape(cells.shape), kernel_gradient, None


convolve.defvjp(lambda *inputs: (convolve(*inputs), inputs), _convolve_backward)


def _patches(
    cells: Float[Array, "batch cells channels"], stencil: Int[Array, "batch cells 27"]
) -> Float[Array, "batch*cells 27*channels"]:
    return gather(_with_unused(cells), stencil).reshape(-1, 27 * cells.shape[-1])


def _with_unused(
    cells: Float[Array, "batch cells channels"],
) -> Float[Array, "batch cells+1 channels"]:
    return jnp.pad(cells, ((0, 0), (0, 1), (0, 0)))
