"""PointNet and PointNet++, the papers' baselines and the period classifier."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from phenojax import ops
from phenojax.nn.backbones.base import NEIGHBOURS, UNIT_SPHERE, Features, PaperBackbone
from phenojax.nn.layers.batch_norm import SharedMLP, batch_norm
from phenojax.nn.layers.blocks import Pointwise, PositionCode, normalize
from phenojax.nn.layers.pooling import EdgeMLP, FuseGlobal, GlobalPool
from phenojax.nn.layers.pyramid import Level
from phenojax.nn.layers.shape_features import local_shape
from phenojax.ops import AnyArray


class Scale(NamedTuple):
    radius: float
    neighbours: int
    widths: tuple[int, ...]


class Stage(NamedTuple):
    centres: int
    scales: tuple[Scale, ...]


class PointNet(PaperBackbone):
    @nn.compact
    def __call__(
        self,
        points: Float[Array, "batch points 3"],
        pyramid: Sequence[Level],
        period: Float[Array, "batch 4"],
    ) -> Features:
        mask = pyramid[0].mask
        local = SharedMLP(self.wide(64, 64), name="local")(self.inputs(points, pyramid[0]), mask)
        x = SharedMLP(self.wide(64, 128), name="global_mlp")(local, mask)
        cloud = GlobalPool(self.wide(1024)[0], name="global_pool")(x, mask)
        x = FuseGlobal(self.wide(512)[0], name="fuse")(local, cloud, mask)
        return Features(SharedMLP(self.wide(256, 128), name="output")(x, mask), cloud)


class PointNet2(PaperBackbone):
    """The scene segmentation layout. Subclasses change the tables, or add blocks between them.

    `detail` suits short schedules: local shape is an input, skips leave after the added blocks,
    propagation is told the offset that it interpolates over, and there is no dropout.
    """

    detail: bool = False

    stages: ClassVar[tuple[Stage, ...]] = (
        Stage(1024, (Scale(0.1, 32, (32, 32, 64)),)),
        Stage(256, (Scale(0.2, 32, (64, 64, 128)),)),
        Stage(64, (Scale(0.4, 32, (128, 128, 256)),)),
        Stage(16, (Scale(0.8, 32, (256, 256, 512)),)),
    )
    decoder: ClassVar[tuple[tuple[int, ...], ...]] = (
        (128, 128, 128),
        (256, 128),
        (256, 256),
        (256, 256),
    )
    global_stage: ClassVar[bool] = False

    @nn.nowrap
    def searched_neighbours(self) -> int:
        return NEIGHBOURS

    @nn.nowrap
    def search(
        self, points: Float[AnyArray, "batch points 3"], mask: Bool[AnyArray, "batch points"]
    ) -> tuple[Level, ...]:
        xp, k = points.__array_namespace__(), self.searched_neighbours()
        levels = [Level(mask, ops.knn(points, mask, points, k))]
        picks = ops.farthest_points(points, mask, min(self.stages[0].centres, points.shape[1]))
        for stage in self.stages:
            picks, finer = picks[:, : stage.centres], levels[-1].mask
            coarse = xp.take_along_axis(points, picks[..., None], axis=1)
            valid = xp.arange(picks.shape[1]) < finer.sum(1, keepdims=True)
            balls = [
                ops.ball_query(points, finer, picks, scale.radius / UNIT_SPHERE, scale.neighbours)
                for scale in stage.scales
            ]
            neighbours, parents = (
                ops.knn(coarse, valid, coarse, k),
                ops.knn(coarse, valid, points, 3),
            )
            levels.append(Level(valid, neighbours, xp.concat(balls, axis=-1), parents))
            # A prefix of a farthest-point order is one too, so one sampling serves all stages.
            points, picks = coarse, xp.broadcast_to(xp.arange(picks.shape[1]), picks.shape)
        return tuple(levels)

    @nn.compact
    def __call__(
        self,
        points: Float[Array, "batch points 3"],
        pyramid: Sequence[Level],
        period: Float[Array, "batch 4"],
    ) -> Features:
        places = [points * UNIT_SPHERE]
        for level in pyramid[1:]:
            places.append(ops.gather(places[-1], level.children[..., 0]))
        x, skips = self.inputs(points, pyramid[0]), []
        for depth in range(len(self.stages)):
            place, level = places[depth], pyramid[depth]
            if self.detail:
                shape = local_shape(place, level.mask, level.neighbours[..., :NEIGHBOURS])
                x = jnp.concatenate([x, shape.features], -1)
            encoded = self.before_abstraction(x, place, level, depth)
            skips.append(
                jnp.concatenate([x, encoded], -1) if self.detail and encoded is not x else x
            )
            x = self.abstract(encoded, place, pyramid[depth + 1], depth)

        mask = pyramid[-1].mask
        if self.global_stage:
            placed = jnp.concatenate([x, places[-1]], -1)
            placed = SharedMLP(self.wide(256, 512), name="global_mlp")(placed, mask)
            cloud = GlobalPool(self.wide(1024)[0], name="global_pool")(placed, mask)
        else:
            cloud = ops.masked_mean(x, mask)
        return self.decode(x, cloud, skips, places, pyramid)

    def abstract(
        self,
        x: Float[Array, "batch points channels"],
        place: Float[Array, "batch points 3"],
        coarse: Level,
        depth: int,
    ) -> Float[Array, "batch centres features"]:
        """Set abstraction: a small PointNet on each ball."""
        pooled, start = [], 0
        for number, scale in enumerate(self.stages[depth].scales):
            name = f"down_{depth}_ball_{number}"
            first, *later = self.wide(*scale.widths)
            ball = coarse.children[..., start : start + scale.neighbours]
            start += scale.neighbours
            code = PositionCode(first, name=f"{name}_position")(place * (3 / scale.radius))
            source = Pointwise(first, use_bias=False, name=f"{name}_input")(x) + code
            query = -ops.gather(code, ball[..., 0])
            edges = EdgeMLP(tuple(later), name=f"{name}_edges")
            pooled.append(edges(source, query, ball, coarse.mask))
        return jnp.concatenate(pooled, -1)

    def decode(
        self,
        x: Array,
        cloud: Array,
        skips: Sequence[Array],
        places: Sequence[Array],
        pyramid: Sequence[Level],
    ) -> Features:
        if self.global_stage:
            x = FuseGlobal(self.wide(256)[0], name="fuse")(x, cloud, pyramid[-1].mask)
            x = SharedMLP(self.wide(256), name="fuse_mlp")(x, pyramid[-1].mask)
        for depth in reversed(range(len(self.stages))):
            x = self.propagate(x, skips[depth], places, pyramid, depth)
        x = SharedMLP(self.wide(128), name="output")(x, pyramid[0].mask)
        return Features(x if self.detail else self.dropout(x, 0.5), cloud)

    def propagate(
        self, x: Array, skip: Array, places: Sequence[Array], pyramid: Sequence[Level], depth: int
    ) -> Array:
        """Feature propagation: interpolation from three coarser points, a skip, an MLP."""
        first, *later = self.wide(*self.decoder[depth])
        level, parents = pyramid[depth], pyramid[depth + 1].parents
        offsets = ops.gather(places[depth + 1], parents) - places[depth][:, :, None]
        weights = 1 / jnp.maximum(jnp.square(offsets).sum(-1, keepdims=True), 1e-10)
        weights /= weights.sum(2, keepdims=True)
        x = Pointwise(first, use_bias=False, name=f"up_{depth}_input")(x)
        x = (ops.gather(x, parents) * weights).sum(2)
        if self.detail:
            reach = ops.masked_mean(jnp.linalg.norm(offsets[:, :, :1], axis=-1), level.mask)
            code = PositionCode(first, name=f"up_{depth}_position")
            x += code((offsets * weights).sum(2) / (reach + 1e-6))
        x += Pointwise(first, use_bias=False, name=f"up_{depth}_skip")(skip)
        x = nn.relu(batch_norm(x, level.mask, f"up_{depth}_norm"))
        x = SharedMLP(tuple(later), name=f"up_{depth}_mlp")(x, level.mask)
        return self.after_propagation(x, places[depth], level, depth)

    def before_abstraction(self, x: Array, place: Array, level: Level, depth: int) -> Array:
        return x

    def after_propagation(self, x: Array, place: Array, level: Level, depth: int) -> Array:
        return x


class PointNet2SSG(PointNet2):
    """The part segmentation layout, with one ball size at each stage."""

    stages = (
        Stage(512, (Scale(0.2, 64, (64, 64, 128)),)),
        Stage(128, (Scale(0.4, 64, (128, 128, 256)),)),
    )
    decoder = ((128, 128, 128), (256, 128))
    global_stage = True


class PointNet2MSG(PointNet2):
    """The part segmentation layout, with several ball sizes at each stage."""

    stages = (
        Stage(
            512,
            (
                Scale(0.1, 32, (32, 32, 64)),
                Scale(0.2, 64, (64, 64, 128)),
                Scale(0.4, 128, (64, 96, 128)),
            ),
        ),
        Stage(128, (Scale(0.4, 64, (128, 128, 256)), Scale(0.8, 128, (128, 196, 256)))),
    )
    decoder = ((128, 128), (256, 128))
    global_stage = True


class PointNet2Classifier(PointNet2):
    """The classification layout. Its points only carry their first ball's features, so that organ
    labels can show it what a bud or a boll looks like."""

    stages = (
        Stage(512, (Scale(0.2, 32, (64, 64, 128)),)),
        Stage(128, (Scale(0.4, 64, (128, 128, 256)),)),
    )
    global_stage = True

    def decode(
        self,
        x: Array,
        cloud: Array,
        skips: Sequence[Array],
        places: Sequence[Array],
        pyramid: Sequence[Level],
    ) -> Features:
        for layer, width in enumerate(self.wide(512, 256)):
            cloud = Pointwise(width, name=f"cloud_{layer}")(cloud)
            # A batch of two clouds has no usable statistics.
            cloud = self.dropout(nn.relu(normalize(cloud)), 0.5)
        return Features(ops.gather(skips[1], pyramid[1].parents[..., 0]), cloud)


class PointNet2Counter(PointNet2):
    """A classifier with balls as small as a bud. It labels the first stage's centres, and tells
    the period from how much of each organ they show."""

    detail: bool = True

    counts_organs = True
    stages = (
        Stage(2048, (Scale(0.045, 12, (32, 48)),)),
        Stage(512, (Scale(0.09, 16, (48, 80)),)),
        Stage(128, (Scale(0.18, 16, (80, 128)),)),
        Stage(32, (Scale(0.45, 16, (96, 128)),)),
    )
    decoder = ((), (64, 64, 48), (96, 96), (128,))

    def decode(
        self,
        x: Array,
        cloud: Array,
        skips: Sequence[Array],
        places: Sequence[Array],
        pyramid: Sequence[Level],
    ) -> Features:
        for depth in reversed(range(1, len(self.stages))):
            x = self.propagate(x, skips[depth], places, pyramid, depth)
        return Features(ops.gather(x, pyramid[1].parents[..., 0]), cloud)
