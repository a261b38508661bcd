"""PointNet and PointNet++, the papers' baselines and the period classifier."""

from collections.abc import Sequence
from typing import ClassVar

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from phenojax import ops
from phenojax.nn.backbones.base import NEIGHBOURS, UNIT_SPHERE, Features, PaperBackbone
from phenojax.nn.layers.batch_norm import SharedMLP
from phenojax.nn.layers.blocks import Pointwise, normalize
from phenojax.nn.layers.pooling import FuseGlobal, GlobalPool
from phenojax.nn.layers.pyramid import Level
from phenojax.nn.layers.set_abstraction import (
    Abstraction,
    Ball,
    ball_pyramid,
    feature_propagation,
    set_abstraction,
)
from phenojax.nn.layers.shape_features import local_shape
from phenojax.ops import AnyArray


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

    abstractions: ClassVar[tuple[Abstraction, ...]] = (
        Abstraction(1024, (Ball(0.1, 32, (32, 32, 64)),)),
        Abstraction(256, (Ball(0.2, 32, (64, 64, 128)),)),
        Abstraction(64, (Ball(0.4, 32, (128, 128, 256)),)),
        Abstraction(16, (Ball(0.8, 32, (256, 256, 512)),)),
    )
    decoder: ClassVar[tuple[tuple[int, ...], ...]] = (
        (128, 128, 128),
        (256, 128),
        (256, 256),
        (256, 256),
    )
    global_pooling: ClassVar[bool] = False

    @nn.nowrap
    def searched_neighbours(self) -> int:
        return NEIGHBOURS

    @nn.nowrap
    def search(
        self, points: Float[AnyArray, "batch points 3"], mask: Bool[AnyArray, "batch points"]
    ) -> tuple[Level, ...]:
        k = self.searched_neighbours()
        return ball_pyramid(points, mask, self.abstractions, k, UNIT_SPHERE)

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
        for depth, abstraction in enumerate(self.abstractions):
            place, level = places[depth], pyramid[depth]
            if self.detail:
                shape = local_shape(place, level.mask, level.neighbours[..., :NEIGHBOURS])
                x = jnp.concatenate([x, shape.features], -1)
            encoded = self.before_abstraction(x, place, level, depth)
            skips.append(
                jnp.concatenate([x, encoded], -1) if self.detail and encoded is not x else x
            )
            balls = [ball._replace(widths=self.wide(*ball.widths)) for ball in abstraction.balls]
            x = set_abstraction(encoded, place, pyramid[depth + 1], balls, f"down_{depth}")

        mask = pyramid[-1].mask
        if self.global_pooling:
            placed = jnp.concatenate([x, places[-1]], -1)
            placed = SharedMLP(self.wide(256, 512), name="global_mlp")(placed, mask)
            cloud = GlobalPool(self.wide(1024)[0], name="global_pool")(placed, mask)
        else:
            cloud = ops.masked_mean(x, mask)
        return self.decode(x, cloud, skips, places, pyramid)

    def decode(
        self,
        x: Array,
        cloud: Array,
        skips: Sequence[Array],
        places: Sequence[Array],
        pyramid: Sequence[Level],
    ) -> Features:
        if self.global_pooling:
            x = FuseGlobal(self.wide(256)[0], name="fuse")(x, cloud, pyramid[-1].mask)
            x = SharedMLP(self.wide(256), name="fuse_mlp")(x, pyramid[-1].mask)
        for depth in reversed(range(len(self.abstractions))):
            x = self.propagate(x, skips[depth], places, pyramid, depth)
        x = SharedMLP(self.wide(128), name="output")(x, pyramid[0].mask)
        return Features(x if self.detail else self.dropout(x, 0.5), cloud)

    def propagate(
        self, x: Array, skip: Array, places: Sequence[Array], pyramid: Sequence[Level], depth: int
    ) -> Array:
        level, parents = pyramid[depth], pyramid[depth + 1].parents
        x = feature_propagation(
            *(x, places[depth + 1], skip, places[depth], parents, level.mask),
            widths=self.wide(*self.decoder[depth]),
            name=f"up_{depth}",
            with_offsets=self.detail,
        )
        return self.after_propagation(x, places[depth], level, depth)

    def before_abstraction(self, x: Array, place: Array, level: Level, depth: int) -> Array:
        return x

    def after_propagation(self, x: Array, place: Array, level: Level, depth: int) -> Array:
        return x


class PointNet2SSG(PointNet2):
    """The part segmentation layout, with one ball size at each level."""

    abstractions = (
        Abstraction(512, (Ball(0.2, 64, (64, 64, 128)),)),
        Abstraction(128, (Ball(0.4, 64, (128, 128, 256)),)),
    )
    decoder = ((128, 128, 128), (256, 128))
    global_pooling = True


class PointNet2MSG(PointNet2):
    """The part segmentation layout, with several ball sizes at each level."""

    abstractions = (
        Abstraction(
            512,
            (
                Ball(0.1, 32, (32, 32, 64)),
                Ball(0.2, 64, (64, 64, 128)),
                Ball(0.4, 128, (64, 96, 128)),
            ),
        ),
        Abstraction(128, (Ball(0.4, 64, (128, 128, 256)), Ball(0.8, 128, (128, 196, 256)))),
    )
    decoder = ((128, 128), (256, 128))
    global_pooling = True


class PointNet2Classifier(PointNet2):
    """The classification layout. Its points only carry their first ball's features, so that organ
    labels can show it what a bud or a boll looks like."""

    abstractions = (
        Abstraction(512, (Ball(0.2, 32, (64, 64, 128)),)),
        Abstraction(128, (Ball(0.4, 64, (128, 128, 256)),)),
    )
    global_pooling = True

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
    """A classifier with balls as small as a bud. It labels the first level's centres, and tells
    the period from how much of each organ they show."""

    detail: bool = True

    counts_organs = True
    abstractions = (
        Abstraction(2048, (Ball(0.045, 12, (32, 48)),)),
        Abstraction(512, (Ball(0.09, 16, (48, 80)),)),
        Abstraction(128, (Ball(0.18, 16, (80, 128)),)),
        Abstraction(32, (Ball(0.45, 16, (96, 128)),)),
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
        for depth in reversed(range(1, len(self.abstractions))):
            x = self.propagate(x, skips[depth], places, pyramid, depth)
        return Features(ops.gather(x, pyramid[1].parents[..., 0]), cloud)
