"""The default backbone: a U-Net of factored EdgeConv blocks."""

from collections.abc import Sequence

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from phenojax import ops
from phenojax.nn.backbones.base import Backbone, Features
from phenojax.nn.layers.blocks import EdgeBlock, Pointwise, normalize
from phenojax.nn.layers.pyramid import Level, build_pyramid
from phenojax.nn.layers.shape_features import local_shape, place_in_plant
from phenojax.ops import AnyArray


class PointUNet(Backbone):
    widths: Sequence[int] = (32, 64, 96, 128)
    encoder_blocks: Sequence[int] = (1, 2, 2, 2)
    decoder_blocks: Sequence[int] = (1, 1, 1)
    neighbours: int = 16
    expansion: int = 2

    @nn.nowrap
    def search(
        self, points: Float[AnyArray, "batch points 3"], mask: Bool[AnyArray, "batch points"]
    ) -> tuple[Level, ...]:
        return build_pyramid(points, mask, len(self.widths), self.neighbours)

    @nn.compact
    def __call__(
        self,
        points: Float[Array, "batch points 3"],
        pyramid: Sequence[Level],
        period: Float[Array, "batch 4"],
    ) -> Features:
        skips: list[tuple[Array, Array]] = []
        encoder = zip(pyramid, self.widths, self.encoder_blocks, strict=True)
        for depth, (level, width, blocks) in enumerate(encoder):
            if level.children is not None:
                points = ops.gather(points, level.children[..., 0])
            shape = local_shape(points, level.mask, level.neighbours)
            inputs = [shape.features, place_in_plant(shape.position, level.mask)]
            if level.children is not None:
                finer = normalize(skips[-1][0])
                inputs += [ops.gather_max(finer, level.children)]
                inputs += [ops.gather(finer, level.children[..., 0])]
            x = Pointwise(width, name=f"down_{depth}_input")(jnp.concatenate(inputs, -1))
            for number in range(blocks):
                block = EdgeBlock(self.expansion, name=f"down_{depth}_block_{number}")
                x = block(x, shape.position, level.neighbours)
            skips.append((x, shape.position))

        cloud = ops.masked_mean(nn.relu(normalize(x)), pyramid[-1].mask)
        x = x + Pointwise(x.shape[-1], name="cloud")(cloud)
        for depth in reversed(range(len(pyramid) - 1)):
            skip, position = skips[depth]
            x = Pointwise(skip.shape[-1], name=f"up_{depth}_input")(normalize(x))
            x = skip + ops.gather(x, pyramid[depth + 1].parents[..., 0])
            for number in range(self.decoder_blocks[depth]):
                block = EdgeBlock(self.expansion, name=f"up_{depth}_block_{number}")
                x = block(x, position, pyramid[depth].neighbours)
        return Features(normalize(x), cloud)
