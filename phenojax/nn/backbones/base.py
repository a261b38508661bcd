"""What every backbone offers, and the inputs that the papers' networks share."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from phenojax import ops
from phenojax.nn.layers.pyramid import Level
from phenojax.nn.layers.shape_features import local_shape
from phenojax.ops import AnyArray

NEIGHBOURS = 16  # for normals and for the organ heads
# The papers' radii are for a cloud in the unit sphere. Ours come in median distances from the
# centre, which no outlier can shrink; a plant's farthest point lies about 2.2 of those out.
UNIT_SPHERE = 0.45


class Features(NamedTuple):
    points: Float[Array, "batch points channels"]
    cloud: Float[Array, "batch 1 wide"]


class Backbone(nn.Module):
    """Its fields are the config's `network` keys."""

    counts_organs: ClassVar[bool] = False  # whether its period head also reads the point labels

    @nn.nowrap
    def takes_one_cloud(self) -> bool:
        """Whether it predicts from the statistics of what it is given."""
        return False

    @nn.nowrap
    def search(
        self, points: Float[AnyArray, "batch points 3"], mask: Bool[AnyArray, "batch points"]
    ) -> tuple[Level, ...]:
        """Every neighbour search that needs no weights."""
        return (Level(mask, ops.knn(points, mask, points, NEIGHBOURS)),)

    def __call__(
        self,
        points: Float[Array, "batch points 3"],
        pyramid: Sequence[Level],
        period: Float[Array, "batch 4"],
    ) -> Features:
        raise NotImplementedError


class PaperBackbone(Backbone):
    width: float = 1.0  # multiplies every layer's width
    normals: bool = False
    # Trained on one cloud at a time, batch norm learns to rely on that cloud's own statistics.
    own_statistics: bool = False

    @nn.nowrap
    def takes_one_cloud(self) -> bool:
        return self.own_statistics

    @nn.nowrap
    def wide(self, *widths: int) -> tuple[int, ...]:
        return tuple(max(8, round(width * self.width)) for width in widths)

    @nn.nowrap
    def inputs(
        self, points: Float[Array, "batch points 3"], level: Level
    ) -> Float[Array, "batch points channels"]:
        """Coordinates, and normals as their outer product, since a scan's have no known sign."""
        if not self.normals:
            return points * UNIT_SPHERE
        normal = local_shape(points, level.mask, level.neighbours[..., :NEIGHBOURS]).normal
        return jnp.concatenate([points * UNIT_SPHERE, normal], -1)

    def dropout(self, x: Array, rate: float) -> Array:
        """From one random byte a value: drawing a float for each took a tenth of a step."""
        if not self.has_rng("dropout"):
            return x
        words = jax.random.bits(self.make_rng("dropout"), (-(-x.size // 4),), jnp.uint32)
        draws = words.view(jnp.uint8)[: x.size].reshape(x.shape)
        dropped = round(256 * rate)
        return jnp.where(draws >= dropped, x * (256 / (256 - dropped)), 0)
