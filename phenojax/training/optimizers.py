"""The optimizers, at a learning rate of 1. The step scales their updates."""

import itertools
import math
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from phenojax.core.errors import InputError

_NARROWEST_MATRIX = 24  # narrower ones are heads and position codes, which Adam suits better
_NEWTON_SCHULZ, _ITERATIONS = (3.4445, -4.775, 2.0315), 4
_UPDATE_RMS = 0.2  # about Adam's, so that both take one learning rate


def make_optimizer(name: str, weight_decay: float) -> optax.GradientTransformation:
    clip = optax.clip_by_global_norm(2.0)
    if name == "adamw":
        adamw = optax.adamw(1.0, b2=0.99, weight_decay=weight_decay, mask=_matrices)
        return optax.chain(clip, adamw)
    if name != "muon":
        raise InputError(f"train.optimizer: no optimizer '{name}'; choose muon or adamw")
    # Optax would run one loop of small products for each matrix, which leaves a GPU waiting.
    momentum = optax.contrib.muon(
        1.0,
        ns_steps=0,
        adam_b2=0.99,
        muon_weight_dimension_numbers=lambda params: jax.tree.map(
            lambda wide: optax.contrib.MuonDimensionNumbers() if wide else None, _matrices(params)
        ),
    )
    decay = optax.add_decayed_weights(-weight_decay, _matrices)
    return optax.chain(clip, momentum, optax.stateless(_orthogonalized), decay)


def _orthogonalized(updates: Any, _params: Any) -> Any:
    """Matrices with the same shorter side go in one stack. Columns of zeros change nothing."""
    leaves, tree = jax.tree.flatten(updates)
    sides = sorted((min(x.shape), n) for n, x in enumerate(leaves) if _matrices(x))
    for _, group in itertools.groupby(sides, lambda each: each[0]):
        lying = {n: leaves[n] if len(leaves[n]) == side else leaves[n].T for side, n in group}
        longest = max(x.shape[1] for x in lying.values())
        stack = [jnp.pad(x, ((0, 0), (0, longest - x.shape[1]))) for x in lying.values()]
        for (n, x), whitened in zip(lying.items(), _newton_schulz(jnp.stack(stack)), strict=True):
            update = whitened[:, : x.shape[1]] * _UPDATE_RMS * math.sqrt(x.shape[1])
            leaves[n] = update if x.shape == leaves[n].shape else update.T
    return jax.tree.unflatten(tree, leaves)


def _newton_schulz(x: Float[Array, "stack rows columns"]) -> Float[Array, "stack rows columns"]:
    linear, cubic, quintic = _NEWTON_SCHULZ
    x /= jnp.linalg.norm(x, axis=(1, 2), keepdims=True) + 1e-8
    with jax.default_matmul_precision("default"):  # the iteration is rough by design
        for _ in range(_ITERATIONS):
            gram = x @ x.mT
            x = linear * x + (cubic * gram + quintic * gram @ gram) @ x
    return x


def _matrices(params: Any) -> Any:
    return jax.tree.map(lambda p: p.ndim == 2 and min(p.shape) >= _NARROWEST_MATRIX, params)
