"""The structure network under Flax, and what it is taught."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from phenojax import ops
from phenojax.nn.heads.base import Losses, Scalar, length, weighted_mean
from phenojax.nn.layers.blocks import Pointwise, PositionCode
from phenojax.structure.network import Outputs, forward
from phenojax.structure.sampling import Inputs

_LOSS_WEIGHTS = {
    "kind": 2.0,
    "offset": 0.5,
    "ahead": 0.3,
    "start": 0.3,
    "tip": 0.3,
    "nodes": 15.0,
    "apex": 2.0,
}


class StructureTargets(NamedTuple):
    """The first seven are what `Outputs` should be."""

    offset: Float[Any, "batch points 3"]
    direction: Float[Any, "batch points 3"]
    ahead: Float[Any, "batch points 3"]
    start: Float[Any, "batch points 3"]
    tip: Float[Any, "batch points 3"]
    radius: Float[Any, "batch points"]
    nodes: Float[Any, "batch points"]
    kind: Float[Any, "batch points kinds"]  # one-hot, times the point's weight
    weight: Float[Any, "batch points"]  # 0 off the axes
    node_weight: Float[Any, "batch points"]
    below_apex: Float[Any, "batch points"]  # 1 or 0
    apex_weight: Float[Any, "batch points"]


class _FlaxLayers:
    gather, gather_max = staticmethod(ops.gather), staticmethod(ops.gather_max)

    def dense(self, name: str, x: Array, width: int, gain: float = 1.0) -> Array:
        initial = nn.initializers.variance_scaling(gain, "fan_in", "normal")
        return Pointwise(width, kernel_init=initial, name=name)(x)

    def position_code(self, name: str, position: Array, width: int) -> Array:
        return PositionCode(width, name=name)(position)


class StructureNetwork(nn.Module):
    @nn.compact
    def __call__(self, *inputs: Any) -> Outputs:
        return forward(_FlaxLayers(), Inputs(*inputs))

    @nn.nowrap
    def loss(self, outputs: Outputs, targets: StructureTargets) -> tuple[Scalar, Losses]:
        weight = targets.weight
        error = length(outputs.offset - targets.offset)
        terms = {
            "offset": error,
            "error": 0.1
            * jnp.abs(outputs.log_error - jnp.log(jax.lax.stop_gradient(error) + 0.05)),
            "direction": length(outputs.direction - targets.direction),
            "ahead": length(outputs.ahead - targets.ahead),
            "radius": 0.5 * jnp.abs(outputs.log_radius - jnp.log(targets.radius + 0.05)),
        }
        losses = {name: weighted_mean(term, weight) for name, term in terms.items()}
        for end in ("start", "tip"):  # an end is asked of the points near it
            true = getattr(targets, end)
            near = 0.15 + 3 * jnp.exp(-jnp.square(length(true) / 5))
            losses[end] = weighted_mean(length(getattr(outputs, end) - true), weight * near)
        # Poisson's loss is least at the mean, so the density adds up to the number of nodes.
        true, log_nodes = targets.nodes, jnp.minimum(outputs.log_nodes, 2)
        deviance = jnp.exp(log_nodes) - true - true * (outputs.log_nodes - jnp.log(true + 1e-9))
        losses["nodes"] = weighted_mean(deviance, targets.node_weight)
        surprise = -(jax.nn.log_softmax(outputs.kind_logits) * targets.kind).sum()
        losses["kind"] = surprise / targets.kind.sum()
        below = optax.sigmoid_binary_cross_entropy(outputs.below_apex_logit, targets.below_apex)
        losses["apex"] = weighted_mean(below, targets.apex_weight)
        return sum(_LOSS_WEIGHTS.get(name, 1.0) * term for name, term in losses.items()), losses  # type: ignore[return-value]
