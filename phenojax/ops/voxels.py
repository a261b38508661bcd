"""A sparse voxel grid: points to cells, 3D convolution on the cells in use, cells to points."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from phenojax.ops.backend import on_accelerator
from phenojax.ops.gather import gather, masked_mean, segment_mean
from phenojax.ops.precision import matmul

_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
_STENCIL = np.array(list(itertools.product((-1, 0, 1), repeat=3)))
_CENTRE = len(_STENCIL) // 2
_CPU_TILE, _GPU_TILE = 128, 512  # cells that are convolved at once; the first divides the second


class Grid(NamedTuple):
    """The cells in use fill the first slots. The slot one past the last stands for all others."""

    coordinates: Int[Array, "batch cells 3"]
    used: Bool[Array, "batch cells"]
    stencil: Int[Array, "batch cells 27"]
    cell: Int[Array, "batch points"]  # the one nearest each point
    corners: Int[Array, "batch points 8"]
    corner_weights: Float[Array, "batch points 8"]


def build_grid(
    points: Float[Array, "batch points 3"],
    mask: Bool[Array, "batch points"],
    resolution: int,
) -> Grid:
    """The cells around the points, in a cube that just holds the cloud's bounding sphere.

    There are slots for the fullest cloud possible, so no cell is ever left out.
    """
    capacity = _capacity(resolution, points.shape[1])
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
    counted = jnp.cumsum(mass > 0, axis=1)
    slots = jnp.where(mass > 0, counted - 1, capacity)
    used = jnp.arange(capacity) < counted[:, -1:]
    keys = jnp.full(used.shape, strides.sum()).at[rows, slots].set(jnp.arange(side**3), mode="drop")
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

    def add(convolved: Array, start: Array, patches: Array) -> Array:
        return _with_tile(convolved, start, matmul(patches, kernel))

    return _fold_tiles(add, jnp.zeros((*cells.shape[:2], kernel.shape[-1])), cells, stencil)


def _convolve_backward(saved: tuple[Array, ...], cotangent: Array) -> tuple[Array, Array, None]:
    """Being neighbours is mutual, so both gradients come from one gather and no scatter."""
    cells, kernel, stencil = saved
    channels, features = cells.shape[-1], kernel.shape[-1]
    mirrored = kernel.reshape(27, channels, features)[::-1].swapaxes(1, 2).reshape(-1, channels)

    def add(gradients: tuple[Array, Array], start: Array, patches: Array) -> tuple[Array, Array]:
        own = jax.lax.dynamic_slice_in_dim(cells, start, len(patches) // len(cells), axis=1)
        return (
            _with_tile(gradients[0], start, matmul(patches, mirrored)),
            gradients[1] + matmul(own.reshape(-1, channels).T, patches),
        )

    zeros = jnp.zeros_like(cells), jnp.zeros((channels, 27 * features))
    cells_gradient, by_channel = _fold_tiles(add, zeros, cotangent, stencil)
    kernel_gradient = by_channel.reshape(channels, 27, features).swapaxes(0, 1)[::-1]
    return cells_gradient, kernel_gradient.reshape(kernel.shape), None


convolve.defvjp(lambda *inputs: (convolve(*inputs), inputs), _convolve_backward)


def _capacity(resolution: int, points: int) -> int:
    """The most cells that any cloud can use: those within a cell of its bounding sphere."""
    gap = np.maximum(np.abs(np.arange(resolution) - resolution / 2) - 1, 0) ** 2
    in_reach = gap[:, None, None] + gap[:, None] + gap <= (resolution / 2) ** 2
    return math.ceil(min(in_reach.sum(), len(_CORNERS) * points) / _GPU_TILE) * _GPU_TILE


def _fold_tiles[Total](
    add: Callable[[Total, Array, Float[Array, "batch*tile 27*channels"]], Total],
    total: Total,
    cells: Float[Array, "batch cells channels"],
    stencil: Int[Array, "batch cells 27"],
) -> Total:
    """Adds each tile, given as its first slot and its cells' surroundings, to the total.

    It stops after the last cell in use, so the spare slots cost no products.
    """
    tile, padded = _GPU_TILE if on_accelerator() else _CPU_TILE, _with_unused(cells)
    in_use = (stencil[..., _CENTRE] < cells.shape[1]).sum(1).max()

    def add_tile(number: Array, total: Total) -> Total:
        around = jax.lax.dynamic_slice_in_dim(stencil, number * tile, tile, axis=1)
        return add(total, number * tile, gather(padded, around).reshape(-1, 27 * cells.shape[-1]))

    return jax.lax.fori_loop(0, (in_use + tile - 1) // tile, add_tile, total)


def _with_tile(
    cells: Float[Array, "batch cells channels"],
    start: Int[Array, ""],
    rows: Float[Array, "batch*tile channels"],
) -> Float[Array, "batch cells channels"]:
    tile = rows.reshape(len(cells), -1, cells.shape[-1])
    return jax.lax.dynamic_update_slice_in_dim(cells, tile, start, axis=1)


def _with_unused(
    cells: Float[Array, "batch cells channels"],
) -> Float[Array, "batch cells+1 channels"]:
    return jnp.pad(cells, ((0, 0), (0, 1), (0, 0)))
