"""PointNet and PointNet++, the papers' baselines and the period classifier."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from phenojax import ops
from phenojax.nn.backbone import NEIGHBOURS, UNIT_SPHERE, Features, PaperBackbone
from phenojax.nn.batch_norm import SharedMLP, batch_norm
from phenojax.nn.layers import Pointwise, PositionCode, normalize
from phenojax.nn.pooling import EdgeMLP, FuseGlobal, GlobalPool
from phenojax.nn.pyramid import Level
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
        local = SharedMLP(self.wide(64, 64))(self.inputs(points, pyramid[0]), mask)
        cloud = GlobalPool(self.wide(1024)[0])(SharedMLP(self.wide(64, 128))(local, mask), mask)
        x = FuseGlobal(self.wide(512)[0])(local, cloud, mask)
        return Features(SharedMLP(self.wide(256, 128))(x, mask), cloud)


class PointNet2(PaperBackbone):
    """The scene segmentation layout. Subclasses change the tables, or add blocks between them."""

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
        for depth, stage in enumerate(self.stages):
            skips.append(x)
            x = self.before_abstraction(x, places[depth], pyramid[depth], depth)
            x = self.abstract(x, places[depth], pyramid[depth + 1], stage)

        mask = pyramid[-1].mask
        if self.global_stage:
            placed = SharedMLP(self.wide(256, 512))(jnp.concatenate([x, places[-1]], -1), mask)
            cloud = GlobalPool(self.wide(1024)[0])(placed, mask)
        else:
            cloud = ops.masked_mean(x, mask)
        return self.decode(x, cloud, skips, places, pyramid)

    def abstract(
        self,
        x: Float[Array, "batch points channels"],
        place: Float[Array, "batch points 3"],
        coarse: Level,
        stage: Stage,
    ) -> Float[Array, "batch centres features"]:
        """Set abstraction: a small PointNet on each ball."""
        pooled, start = [], 0
        for scale in stage.scales:
            first, *later = self.wide(*scale.widths)
            ball = coarse.children[..., start : start + scale.neighbours]
            start += scale.neighbours
            code = PositionCode(first)(place * (3 / scale.radius))
            source = Pointwise(first, use_bias=False)(x) + code
            query = -ops.gather(code, ball[..., 0])
            pooled.append(EdgeMLP(tuple(later))(source, query, ball, coarse.mask))
        return jnp.concatenate(pooled, -1)

    def decode(
        self,
        x: Array,
        cloud: Array,
        skips: Sequence[Array],
        places: Sequence[Array],
        pyramid: Sequence[Level],
    ) -> Features:
        """Feature propagation: interpolation from three coarser points, a skip, an MLP."""
        if self.global_stage:
            x = FuseGlobal(self.wide(256)[0])(x, cloud, pyramid[-1].mask)
            x = SharedMLP(self.wide(256))(x, pyramid[-1].mask)
        for depth in reversed(range(len(self.stages))):
            first, *later = self.wide(*self.decoder[depth])
            level, parents = pyramid[depth], pyramid[depth + 1].parents
            offsets = ops.gather(places[depth + 1], parents) - places[depth][:, :, None]
            weights = 1 / jnp.maximum(jnp.square(offsets).sum(-1, keepdims=True), 1e-10)
            coarse = ops.gather(Pointwise(first, use_bias=False)(x), parents)
            x = (coarse * (weights / weights.sum(2, keepdims=True))).sum(2)
            x = nn.relu(batch_norm(x + Pointwise(first, use_bias=False)(skips[depth]), level.mask))
            x = SharedMLP(tuple(later))(x, level.mask)
            x = self.after_propagation(x, places[depth], level, depth)
        return Features(self.dropout(SharedMLP(self.wide(128))(x, pyramid[0].mask), 0.5), cloud)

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
        for width in self.wide(512, 256):  # a batch of two clouds has no usable statistics
            cloud = self.dropout(nn.relu(normalize(Pointwise(width)(cloud))), 0.5)
        return Features(ops.gather(skips[1], pyramid[1].parents[..., 0]), cloud)
