"""DGCNN, and ResDGCNN as reconstructed from its paper's text."""

from collections.abc import Sequence
from functools import partial

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from phenojax import ops
from phenojax.nn.backbones.base import Features, PaperBackbone
from phenojax.nn.layers.batch_norm import Activation, SharedMLP, batch_norm
from phenojax.nn.layers.blocks import Pointwise
from phenojax.nn.layers.pooling import EdgeMLP, FuseGlobal, GlobalPool
from phenojax.nn.layers.pyramid import Level
from phenojax.ops import AnyArray

leaky: Activation = partial(nn.leaky_relu, negative_slope=0.2)


class EdgeConv(nn.Module):
    """The maximum of an MLP on (neighbour - centre, centre)."""

    widths: Sequence[int]

    @nn.compact
    def __call__(
        self,
        x: Float[Array, "batch points channels"],
        neighbours: Int[Array, "batch points k"],
        mask: Bool[Array, "batch points"],
    ) -> Float[Array, "batch points features"]:
        difference = Pointwise(self.widths[0], use_bias=False, name="difference")(x)
        centre = Pointwise(self.widths[0], use_bias=False, name="centre")(x)
        edges = EdgeMLP(self.widths[1:], leaky, name="edges")
        return edges(difference, centre - difference, neighbours, mask)


class ResidualBlock(nn.Module):
    """Two pointwise paths, one with an activation and one without, added."""

    @nn.compact
    def __call__(
        self, x: Float[Array, "batch points channels"], mask: Bool[Array, "batch points"]
    ) -> Float[Array, "batch points channels"]:
        plain = batch_norm(Pointwise(x.shape[-1], use_bias=False, name="linear")(x), mask, "norm")
        return leaky(SharedMLP(x.shape[-1:], leaky, name="mlp")(x, mask) + plain)


class DGCNN(PaperBackbone):
    neighbours: int = 20
    residual: bool = False

    @nn.nowrap
    def search(
        self, points: Float[AnyArray, "batch points 3"], mask: Bool[AnyArray, "batch points"]
    ) -> tuple[Level, ...]:
        return (Level(mask, ops.knn(points, mask, points, self.neighbours)),)

    @nn.compact
    def __call__(
        self,
        points: Float[Array, "batch points 3"],
        pyramid: Sequence[Level],
        period: Float[Array, "batch 4"],
    ) -> Features:
        mask, neighbours = pyramid[0].mask, pyramid[0].neighbours
        x, blocks = self.inputs(points, pyramid[0]), []
        for depth, widths in enumerate([(64, 64), (64, 64), (64,)]):
            if depth:
                neighbours = ops.feature_knn(x, mask, self.neighbours)
            x = EdgeConv(self.wide(*widths), name=f"edge_conv_{depth}")(x, neighbours, mask)
            if self.residual and depth < 2:
                x = ResidualBlock(name=f"residual_{depth}")(x, mask)
            blocks.append(x)
        x = jnp.concatenate(blocks, -1)
        pooled, fused, last, slot = self.wide(1024, 512, 256, 16)
        cloud = GlobalPool(pooled, leaky, name="global_pool")(x, mask)
        # It starts at zero and stays there unless the data has periods, so none is ever needed.
        code = Pointwise(slot, use_bias=False, kernel_init=nn.initializers.zeros, name="period")
        told = code(period[:, None])
        x = FuseGlobal(fused, leaky, name="fuse")(x, jnp.concatenate([cloud, told], -1), mask)
        x = SharedMLP((last,), leaky, name="output")(x, mask)
        return Features(self.dropout(x, 0.3), cloud)


class ResDGCNN(DGCNN):
    normals: bool = True
    residual: bool = True
