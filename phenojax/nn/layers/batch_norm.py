"""Batch normalization as the papers' networks use it, with padding left out of the statistics."""

from collections.abc import Callable, Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from phenojax.nn.layers.blocks import Pointwise

Moments = tuple[Float[Array, " channels"], Float[Array, " channels"]]  # mean, mean square
Activation = Callable[[Array], Array]

_MOMENTUM = 0.9  # PyTorch's default. Flax's 0.99 lags too far behind short runs


class NormAffine(nn.Module):
    """The gain and shift that normalize values, given a way to get their moments.

    Callers fold these into cheaper places than the values themselves. The batch's moments are
    used when `batch_stats` is mutable, and otherwise the running ones.
    """

    features: int

    @nn.compact
    def __call__(self, moments: Callable[[], Moments]) -> Moments:
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, self.features)
        running_variance = self.variable("batch_stats", "variance", jnp.ones, self.features)
        mean, variance = running_mean.value, running_variance.value
        if self.is_mutable_collection("batch_stats") and not self.is_initializing():
            mean, mean_square = moments()
            variance = jnp.maximum(mean_square - mean * mean, 0)
            running_mean.value += (1 - _MOMENTUM) * (mean - running_mean.value)
            running_variance.value += (1 - _MOMENTUM) * (variance - running_variance.value)
        scale = self.param("scale", nn.initializers.ones, self.features)
        gain = scale * jax.lax.rsqrt(variance + 1e-5)
        return gain, self.param("bias", nn.initializers.zeros, self.features) - mean * gain


def batch_norm(
    x: Float[Array, "batch points *rest"], mask: Bool[Array, "batch points"], name: str
) -> Float[Array, "batch points *rest"]:
    """For use inside a compact module."""
    gain, shift = NormAffine(x.shape[-1], name=name)(lambda: masked_moments(x, mask))
    return x * gain + shift


def masked_moments(
    x: Float[Array, "batch points *rest"], mask: Bool[Array, "batch points"]
) -> Moments:
    weights = row_weights(mask)
    rows = x.reshape(len(weights), -1, x.shape[-1])
    return weights @ rows.mean(1), weights @ (rows * rows).mean(1)


def row_weights(mask: Bool[Array, "batch points"]) -> Float[Array, " batch*points"]:
    """A product with these is the mean over all unmasked points."""
    return mask.ravel() / jnp.maximum(mask.sum(), 1)


class SharedMLP(nn.Module):
    """Linear, batch norm and activation for each width, on every point alike."""

    widths: Sequence[int]
    activation: Activation = nn.relu

    @nn.compact
    def __call__(
        self, x: Float[Array, "batch points *rest"], mask: Bool[Array, "batch points"]
    ) -> Float[Array, "batch points *rest"]:
        for layer, width in enumerate(self.widths):
            x = Pointwise(width, use_bias=False, name=f"linear_{layer}")(x)
            x = self.activation(batch_norm(x, mask, f"norm_{layer}"))
        return x
