"""The compiled training step."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array, Int

from phenojax import ops
from phenojax.inference.inputs import NetworkInputs
from phenojax.nn import Segmenter
from phenojax.nn.heads.base import Losses
from phenojax.nn.structure import StructureNetwork
from phenojax.training.devices import BATCH_AXIS

_LONGEST_AVERAGE = 0.995
_RUN_ONCE = {"xla_backend_optimization_level": 0}  # optimizing would cost seconds and save nothing


class TrainState(NamedTuple):
    step: Int[Array, ""]
    weights: Any  # `params`, and `batch_stats` if the network has any
    average: Any  # a running mean of the weights: what is scored and exported
    optimizer: optax.OptState


Network = Segmenter | StructureNetwork
Step = Callable[[TrainState, Any, float, float], tuple[TrainState, Losses]]


def initial_state(
    network: Network, optimizer: optax.GradientTransformation, inputs: Any, seed: int
) -> TrainState:
    def state(inputs: NetworkInputs, key: Array) -> TrainState:
        weights = network.init(key, *inputs)
        average = jax.tree.map(jnp.copy, weights)
        return TrainState(
            jnp.zeros((), jnp.int32), weights, average, optimizer.init(weights["params"])
        )

    return jax.jit(state, compiler_options=_RUN_ONCE)(inputs, _key(seed))


def make_step(
    network: Network,
    optimizer: optax.GradientTransformation,
    seed: int = 0,
    mesh: Mesh | None = None,
) -> Step:
    """With a `mesh`, each device runs the network on its share. The loss is the whole batch's."""

    def apply(weights: Any, inputs: NetworkInputs, step: Array) -> tuple[Any, Any]:
        key = jax.random.fold_in(_key(seed), step)
        mutable = [name for name in weights if name != "params"]
        return network.apply(weights, *inputs, mutable=mutable, rngs={"dropout": key})

    def apply_share(weights: Any, inputs: NetworkInputs, step: Array) -> tuple[Any, Any]:
        step = step * jax.lax.axis_size(BATCH_AXIS) + jax.lax.axis_index(BATCH_AXIS)
        outputs, statistics = apply(weights, inputs, step)
        return outputs, jax.lax.pmean(statistics, BATCH_AXIS)

    forward = apply
    if mesh is not None and mesh.size > 1:
        whole, shared = PartitionSpec(), PartitionSpec(BATCH_AXIS)
        forward = jax.shard_map(
            apply_share,
            mesh=mesh,
            in_specs=(whole, shared, whole),
            out_specs=(shared, whole),
            check_vma=False,
        )

    def step(
        state: TrainState, batch: Any, learning_rate: float, share: float
    ) -> tuple[TrainState, Losses]:
        def loss(params: Any) -> tuple[Array, tuple[Losses, Any]]:
            weights = state.weights | {"params": params}
            outputs, statistics = forward(weights, batch.inputs, state.step)
            total, terms = network.loss(outputs, batch.targets(share))
            return total, ({"loss": total} | terms, statistics)

        params = state.weights["params"]
        gradients, (losses, statistics) = jax.grad(loss, has_aux=True)(params)
        updates, optimizer_state = optimizer.update(gradients, state.optimizer, params)
        weights = {"params": optax.tree.add_scale(params, learning_rate, updates), **statistics}
        memory = jnp.minimum(_LONGEST_AVERAGE, state.step / (state.step + 20))
        average = optax.incremental_update(weights, state.average, 1 - memory)
        return TrainState(state.step + 1, weights, average, optimizer_state), losses

    return ops.tuned_jit(step, donate_argnums=0)


def _key(seed: int) -> Array:
    """XLA's own generator compiles many times faster than JAX's default one."""
    return jax.random.key(seed, impl="unsafe_rbg")
