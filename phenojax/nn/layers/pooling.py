"""PointNet's idea, an MLP and then a maximum: over neighbours, and over the whole cloud."""

from collections.abc import Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from phenojax import ops
from phenojax.nn.layers.batch_norm import (
    Activation,
    Moments,
    NormAffine,
    SharedMLP,
    batch_norm,
    masked_moments,
    row_weights,
)
from phenojax.nn.layers.blocks import Pointwise


class EdgeMLP(nn.Module):
    """The maximum over each query's neighbours of an MLP on the edges to them.

    The first layer is linear in both ends of an edge, so callers project points before they are
    gathered: its output is `source[neighbour] + query`. `widths` are those of the later layers.
    """

    widths: Sequence[int]
    activation: Activation = nn.relu

    @nn.compact
    def __call__(
        self,
        source: Float[Array, "batch points channels"],
        query: Float[Array, "batch queries channels"],
        neighbours: Int[Array, "batch queries k"],
        mask: Bool[Array, "batch queries"],
    ) -> Float[Array, "batch queries features"]:
        first = NormAffine(source.shape[-1], name="first")
        gain, shift = first(lambda: _edge_moments(source, query, neighbours, mask))
        source, query = source * gain, query * gain + shift
        # The activation only rises, so the last one can wait until after the maximum.
        if not self.widths:
            return self.activation(ops.gather_max(source, neighbours) + query)
        edges = self.activation(ops.gather(source, neighbours) + query[:, :, None])
        edges = SharedMLP(self.widths[:-1], self.activation, name="middle")(edges, mask)
        edges = Pointwise(self.widths[-1], use_bias=False, name="last")(edges)
        gain, shift = NormAffine(self.widths[-1], name="norm")(lambda: masked_moments(edges, mask))
        return self.activation(ops.slot_max(edges * gain) + shift)


class GlobalPool(nn.Module):
    """The maximum over a cloud of one wide layer, with batch norm."""

    features: int
    activation: Activation = nn.relu

    @nn.compact
    def __call__(
        self, x: Float[Array, "batch points channels"], mask: Bool[Array, "batch points"]
    ) -> Float[Array, "batch 1 features"]:
        kernel = self.param("kernel", nn.initializers.lecun_normal(), (x.shape[-1], self.features))
        rows = x.reshape(-1, x.shape[-1])

        def moments() -> Moments:  # from the narrow input's, which cost far less
            weights = row_weights(mask)
            second = (rows * weights[:, None]).T @ rows
            return weights @ rows @ kernel, ((second @ kernel) * kernel).sum(0)

        gain, shift = NormAffine(self.features, name="norm")(moments)
        kernel = kernel * gain
        wide = jax.lax.stop_gradient(ops.matmul(rows, kernel)).reshape(*mask.shape, -1)
        # Only each channel's winning point has a gradient, so the wide layer needs none.
        winners = ops.gather(x, ops.winning_slots(jnp.where(mask[..., None], wide, -1e30)))
        return self.activation((winners * kernel.T).sum(-1) + shift)[:, None]


class FuseGlobal(nn.Module):
    """A layer on each point's features joined with its cloud's, which are projected only once."""

    features: int
    activation: Activation = nn.relu

    @nn.compact
    def __call__(
        self,
        x: Float[Array, "batch points channels"],
        cloud: Float[Array, "batch 1 wide"],
        mask: Bool[Array, "batch points"],
    ) -> Float[Array, "batch points features"]:
        own = Pointwise(self.features, use_bias=False, name="own")(x)
        small = nn.initializers.variance_scaling(0.1, "fan_in", "normal")
        shared = Pointwise(self.features, use_bias=False, kernel_init=small, name="shared")(cloud)
        return self.activation(batch_norm(own + shared, mask, "norm"))


def _edge_moments(
    source: Float[Array, "batch points channels"],
    query: Float[Array, "batch queries channels"],
    neighbours: Int[Array, "batch queries k"],
    mask: Bool[Array, "batch queries"],
) -> Moments:
    """Of `source[neighbour] + query` over all edges, without forming it."""
    weights = row_weights(mask)
    share = jnp.broadcast_to(
        weights.reshape(*mask.shape, 1) / neighbours.shape[-1], neighbours.shape
    )
    uses = (
        jnp.zeros(source.shape[:2]).at[jnp.arange(len(mask))[:, None, None], neighbours].add(share)
    )
    around, query, source = (
        x.reshape(-1, x.shape[-1]) for x in (ops.gather(source, neighbours).mean(2), query, source)
    )
    mean_square = uses.ravel() @ (source * source) + weights @ (query * (2 * around + query))
    return weights @ (around + query), mean_square
