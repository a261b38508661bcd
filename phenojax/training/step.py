"""The compiled training step."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int

from phenojax import ops
from phenojax.errors import InputError
from phenojax.model.inputs import Inputs
from phenojax.nn import Segmenter
from phenojax.training.examples import Example
from phenojax.training.losses import total_loss

_NARROWEST_MATRIX = 24  # narrower ones are heads and position codes, which Adam suits better
_LONGEST_AVERAGE = 0.995


class TrainState(NamedTuple):
    step: Int[Array, ""]
    params: Any
    average: Any  # a running mean of the weights: what is scored and exported
    optimizer: optax.OptState


def make_optimizer(name: str, weight_decay: float) -> optax.GradientTransformation:
    """At a learning rate of 1; the step scales its updates."""
    if name == "adamw":
        optimizer = optax.adamw(1.0, b2=0.99, weight_decay=weight_decay, mask=_matrices)
    elif name == "muon":
        optimizer = optax.contrib.muon(
            1.0,
            ns_steps=4,
            weight_decay=weight_decay,
            consistent_rms=0.2,
            adam_b2=0.99,
            muon_weight_dimension_numbers=lambda params: jax.tree.map(
                lambda wide: optax.contrib.MuonDimensionNumbers() if wide else None,
                _matrices(params),
            ),
        )
    else:
        raise InputError(f"train.optimizer: no optimizer '{name}'; choose muon or adamw")
    return optax.chain(optax.clip_by_global_norm(2.0), optimizer)


def initial_params(network: Segmenter, inputs: Inputs, seed: int) -> Any:
    def draw(inputs: Inputs) -> Any:
        return network.init(jax.random.key(seed, impl="unsafe_rbg"), *inputs)["params"]

    # This runs once, so optimizing it would cost seconds and save nothing.
    return jax.jit(draw, compiler_options={"xla_backend_optimization_level": 0})(inputs)


def initial_state(params: Any, optimizer: optax.GradientTransformation) -> TrainState:
    def state(params: Any) -> TrainState:
        average = jax.tree.map(jnp.copy, params)
        return TrainState(jnp.zeros((), jnp.int32), params, average, optimizer.init(params))

    return jax.jit(state, compiler_options={"xla_backend_optimization_level": 0})(params)


def make_step(
    network: Segmenter, optimizer: optax.GradientTransformation
) -> Callable[[TrainState, Example, float], tuple[TrainState, dict[str, Float[Array, ""]]]]:
    def step(
        state: TrainState, batch: Example, learning_rate: float
    ) -> tuple[TrainState, dict[str, Float[Array, ""]]]:
        def loss(params: Any) -> tuple[Array, dict[str, Array]]:
            return total_loss(network.apply({"params": params}, *batch.inputs), batch)

        (total, terms), gradients = jax.value_and_grad(loss, has_aux=True)(state.params)
        updates, optimizer_state = optimizer.update(gradients, state.optimizer, state.params)
        params = optax.tree.add_scale(state.params, learning_rate, updates)
        memory = jnp.minimum(_LONGEST_AVERAGE, state.step / (state.step + 20))
        average = optax.incremental_update(params, state.average, 1 - memory)
        return TrainState(state.step + 1, params, average, optimizer_state), {"loss": total} | terms

    return ops.tuned_jit(step, donate_argnums=0)


def _matrices(params: Any) -> Any:
    return jax.tree.map(lambda p: p.ndim == 2 and min(p.shape) >= _NARROWEST_MATRIX, params)
