"""PointNet++'s way down and up: balls around ever fewer centres, and interpolation back.

Like `batch_norm`, the layers are for use inside a compact module. Their names begin with `name`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from phenojax import ops
from phenojax.nn.layers.batch_norm import SharedMLP, batch_norm
from phenojax.nn.layers.blocks import Pointwise, PositionCode
from phenojax.nn.layers.pooling import EdgeMLP
from phenojax.nn.layers.pyramid import Level
from phenojax.ops import AnyArray


class Ball(NamedTuple):
    radius: float
    neighbours: int
    widths: tuple[int, ...]  # of the MLP on its points


class Abstraction(NamedTuple):
    """One step down."""

    centres: int
    balls: tuple[Ball, ...]


def ball_pyramid(
    points: Float[AnyArray, "batch points 3"],
    mask: Bool[AnyArray, "batch points"],
    abstractions: Sequence[Abstraction],
    k: int,
    scale: float = 1.0,
) -> tuple[Level, ...]:
    """A level's `children` are all its balls, side by side. Radii are for `points * scale`."""
    xp = points.__array_namespace__()
    levels = [Level(mask, ops.knn(points, mask, points, k))]
    picks = ops.farthest_points(points, mask, min(abstractions[0].centres, points.shape[1]))
    for centres, balls in abstractions:
        picks, finer = picks[:, :centres], levels[-1].mask
        coarse = xp.take_along_axis(points, picks[..., None], axis=1)
        valid = xp.arange(picks.shape[1]) < finer.sum(1, keepdims=True)
        members = [
            ops.ball_query(points, finer, picks, ball.radius / scale, ball.neighbours)
            for ball in balls
        ]
        neighbours, parents = ops.knn(coarse, valid, coarse, k), ops.knn(coarse, valid, points, 3)
        levels.append(Level(valid, neighbours, xp.concat(members, axis=-1), parents))
        # A prefix of a farthest-point order is one too, so one sampling serves all levels.
        points, picks = coarse, xp.broadcast_to(xp.arange(picks.shape[1]), picks.shape)
    return tuple(levels)


def set_abstraction(
    x: Float[Array, "batch points channels"],
    place: Float[Array, "batch points 3"],
    coarse: Level,
    balls: Sequence[Ball],
    name: str,
) -> Float[Array, "batch centres features"]:
    """A small PointNet on each ball."""
    pooled, start = [], 0
    for number, (radius, count, (first, *later)) in enumerate(balls):
        prefix = f"{name}_ball_{number}"
        members = coarse.children[..., start : start + count]
        start += count
        code = PositionCode(first, name=f"{prefix}_position")(place * (3 / radius))
        source = Pointwise(first, use_bias=False, name=f"{prefix}_input")(x) + code
        query = -ops.gather(code, members[..., 0])
        edges = EdgeMLP(tuple(later), name=f"{prefix}_edges")
        pooled.append(edges(source, query, members, coarse.mask))
    return jnp.concatenate(pooled, -1)


def feature_propagation(
    x: Float[Array, "batch centres channels"],
    centres: Float[Array, "batch centres 3"],
    skip: Float[Array, "batch points skipped"],
    place: Float[Array, "batch points 3"],
    parents: Int[Array, "batch points 3"],
    mask: Bool[Array, "batch points"],
    *,
    widths: Sequence[int],
    name: str,
    with_offsets: bool = False,
) -> Float[Array, "batch points features"]:
    """Interpolation from three coarser points, a skip, and an MLP.

    `with_offsets` also tells it how far, and which way, it interpolates.
    """
    first, *later = widths
    offsets = ops.gather(centres, parents) - place[:, :, None]
    weights = 1 / jnp.maximum(jnp.square(offsets).sum(-1, keepdims=True), 1e-10)
    weights /= weights.sum(2, keepdims=True)
    x = Pointwise(first, use_bias=False, name=f"{name}_input")(x)
    x = (ops.gather(x, parents) * weights).sum(2)
    if with_offsets:
        reach = ops.masked_mean(jnp.linalg.norm(offsets[:, :, :1], axis=-1), mask)
        code = PositionCode(first, name=f"{name}_position")
        x += code((offsets * weights).sum(2) / (reach + 1e-6))
    x += Pointwise(first, use_bias=False, name=f"{name}_skip")(skip)
    x = nn.relu(batch_norm(x, mask, f"{name}_norm"))
    return SharedMLP(tuple(later), name=f"{name}_mlp")(x, mask)
