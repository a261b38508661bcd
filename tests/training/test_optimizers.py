import jax
import numpy as np
import optax

from phenojax.training.optimizers import make_optimizer

SHAPES = {"wide": (32, 64), "tall": (48, 32), "square": (40, 40), "head": (32, 4), "bias": (32,)}


def test_muon_in_stacks_takes_the_steps_of_optax():
    rng = np.random.default_rng(0)
    params, *gradients = (
        {name: rng.normal(size=shape).astype(np.float32) for name, shape in SHAPES.items()}
        for _ in range(3)
    )
    matrix = optax.contrib.MuonDimensionNumbers()
    plain = optax.contrib.muon(
        1.0,
        ns_steps=4,
        weight_decay=0.05,
        consistent_rms=0.2,
        adam_b2=0.99,
        muon_weight_dimension_numbers=dict.fromkeys(SHAPES, matrix) | {"head": None, "bias": None},
    )

    def last_update(optimizer):
        state = optimizer.init(params)
        for gradient in gradients:
            update, state = jax.jit(optimizer.update)(gradient, state, params)
        return update

    ours = last_update(make_optimizer("muon", 0.05))
    theirs = last_update(optax.chain(optax.clip_by_global_norm(2.0), plain))
    tolerance = 1e-4 if jax.default_backend() == "cpu" else 0.02  # a GPU multiplies roughly
    for name in SHAPES:
        np.testing.assert_allclose(ours[name], theirs[name], atol=tolerance)
