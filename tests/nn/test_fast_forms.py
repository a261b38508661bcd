"""Each fast layer against the layer as its paper writes it, in values and in gradients."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from phenojax.nn.backbones.dgcnn import EdgeConv, leaky
from phenojax.nn.backbones.pvsegnet import OctantConv
from phenojax.nn.layers.pooling import GlobalPool

pytestmark = pytest.mark.slow

RNG = np.random.default_rng(0)
X = RNG.normal(size=(2, 40, 5)).astype(np.float32)
MASK = np.arange(40) < np.array([[40], [30]])
NEIGHBOURS = np.argsort(RNG.random((2, 40, 30)))[..., :8]
ROWS = np.arange(2)[:, None, None]


def norm(x, params):
    valid = x[MASK].reshape(-1, x.shape[-1])
    return (x - valid.mean(0)) / jnp.sqrt(valid.var(0) + 1e-5) * params["scale"] + params["bias"]


def kernel(params):
    (found,) = jax.tree.leaves(params)
    return found


def assert_same(layer, plain, *inputs):
    shapes = jax.eval_shape(layer.init, jax.random.key(0), X, *inputs)
    weights = jax.tree.map(lambda each: RNG.normal(size=each.shape).astype(np.float32), shapes)

    def fast(params, x):
        return layer.apply(weights | {"params": params}, x, *inputs, mutable="batch_stats")[0]

    def value_and_gradients(form, params, x):
        def seen(params, x):
            out = form(params, x)
            return out if out.shape[1] == 1 else out[MASK]

        value, pull_back = jax.vjp(seen, params, x)
        return value, pull_back(jnp.cos(jnp.arange(value.size)).reshape(value.shape))

    results = (
        jax.jit(partial(value_and_gradients, f))(weights["params"], X) for f in (fast, plain)
    )
    jax.tree.map(partial(np.testing.assert_allclose, atol=2e-3, rtol=1e-3), *results)


@pytest.mark.parametrize("widths", [(6,), (6, 7)])
def test_edge_conv(widths):
    def plain(params, x):
        centre = jnp.broadcast_to(x[:, :, None], (2, 40, 8, 5))
        first = jnp.concatenate([kernel(params["difference"]), kernel(params["centre"])])
        edges = jnp.concatenate([x[ROWS, NEIGHBOURS] - centre, centre], -1) @ first
        edges = leaky(norm(edges, params["edges"]["first"]))
        if len(widths) == 2:
            edges = leaky(norm(edges @ kernel(params["edges"]["last"]), params["edges"]["norm"]))
        return edges.max(2)

    assert_same(EdgeConv(widths), plain, NEIGHBOURS, MASK)


def test_global_pool():
    def plain(params, x):
        wide = leaky(norm(x @ params["kernel"], params["norm"]))
        return jnp.where(MASK[..., None], wide, -jnp.inf).max(1, keepdims=True)

    assert_same(GlobalPool(9, leaky), plain, MASK)


def test_octant_convolution():
    place = RNG.normal(size=(2, 40, 3)).astype(np.float32)

    def plain(params, x):
        slots = jnp.concatenate(
            [place[ROWS, NEIGHBOURS] - place[:, :, None], x[ROWS, NEIGHBOURS]], -1
        )
        first = [
            kernel(params[f"{part}_{side}"]) for side in range(2) for part in ("offset", "side")
        ]
        x = norm(slots.reshape(2, 40, 4, -1) @ jnp.concatenate(first), params["norm_4"])
        for count in (2, 1):
            x = jax.nn.relu(x).reshape(2, 40, count, -1) @ kernel(params[f"merge_{count}"])
            x = norm(x, params[f"norm_{count}"])
        return x[:, :, 0]

    assert_same(OctantConv(6), plain, place, NEIGHBOURS, MASK)
