"""Layers that the networks share."""

import flax.linen as nn
import jax
from flax.typing import DotGeneralT, PrecisionLike
from jaxtyping import Array, Float, Int

from phenojax import ops

_SMALL = nn.initializers.variance_scaling(0.1, "fan_in", "normal")


def _product(rows: Array, kernel: Array, _dimensions: object, precision: PrecisionLike) -> Array:
    return jax.lax.dot(rows, kernel, precision=precision) if precision else ops.matmul(rows, kernel)


class Pointwise(nn.Dense):
    """A dense layer run on one flat matrix, which XLA on CPU multiplies faster."""

    dot_general: DotGeneralT = _product

    @nn.compact
    def __call__(self, x: Float[Array, "*points channels"]) -> Float[Array, "*points features"]:
        return super().__call__(x.reshape(-1, x.shape[-1])).reshape(*x.shape[:-1], self.features)


def normalize(x: Float[Array, "*points channels"]) -> Float[Array, "*points channels"]:
    """Per point, so batch size and fine-tuning are safe. The next dense layer supplies the gain."""
    return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-5)


class PositionCode(nn.Module):
    """A linear map of position. Differences of it are a linear map of the offset to a neighbour."""

    features: int

    @nn.compact
    def __call__(self, position: Float[Array, "*points 3"]) -> Float[Array, "*points features"]:
        weights = self.param("directions", nn.initializers.normal(0.35), (3, self.features))
        # Written out so that it stays in float32 where matrix products do not.
        x, y, z = (position[..., axis, None] * weights[axis] for axis in range(3))
        return x + y + z


class EdgeBlock(nn.Module):
    """A residual EdgeConv, factored so that no matrix product is per edge, then a residual MLP."""

    expansion: int

    @nn.compact
    def __call__(
        self,
        x: Float[Array, "batch points channels"],
        position: Float[Array, "batch points 3"],
        neighbours: Int[Array, "batch points k"],
    ) -> Float[Array, "batch points channels"]:
        width = x.shape[-1]
        h = Pointwise(width, use_bias=False, name="edge")(normalize(x))
        h += PositionCode(width, name="position")(position)
        x = x + 0.5 * (ops.gather_max(h, neighbours) - h)
        hidden = nn.relu(Pointwise(self.expansion * width, name="expand")(normalize(x)))
        return x + Pointwise(width, use_bias=False, kernel_init=_SMALL, name="project")(hidden)
