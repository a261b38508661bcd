from functools import partial
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from phenojax import ops
from phenojax.nn import Segmenter, build_backbone
from phenojax.nn.layers.blocks import Pointwise
from phenojax.ops.precision import has_bfloat16

pytestmark = pytest.mark.slow

ROWS, KERNEL, COTANGENT = np.random.default_rng(0).normal(size=(3, 64, 64)).astype(np.float32)


@pytest.fixture
def bfloat16(monkeypatch):
    monkeypatch.setenv("PHENOJAX_GPU_PATH", "1")
    if not has_bfloat16(jax.local_devices()[0]):
        pytest.skip("this GPU has no bfloat16")


def rounded(values):
    return values.astype(jnp.bfloat16).astype(float)


def products(function, *arguments):
    """The lines of the program that multiply matrices."""
    text = ops.tuned_jit(function).lower(*arguments).as_text()
    return [line for line in text.splitlines() if "stablehlo.dot_general" in line]


@pytest.mark.parametrize(
    ("device", "expected"),
    [
        ({"platform": "gpu", "compute_capability": "6.1"}, False),
        ({"platform": "gpu", "compute_capability": "7.0"}, False),  # V100
        ({"platform": "gpu", "compute_capability": "7.5"}, False),  # T4, RTX 20
        ({"platform": "gpu", "compute_capability": "8.0"}, True),
        ({"platform": "gpu", "compute_capability": "12.0"}, True),
        ({"platform": "gpu", "compute_capability": "gfx906"}, False),
        ({"platform": "gpu"}, False),
        ({"platform": "METAL"}, False),
        ({"platform": "tpu"}, True),
    ],
)
def test_a_device_is_asked_only_for_what_it_has(device, expected, monkeypatch):
    monkeypatch.setenv("PHENOJAX_GPU_PATH", "1")
    monkeypatch.setattr(jax, "local_devices", lambda: [SimpleNamespace(**device)])
    (line,) = products(ops.matmul, ROWS, KERNEL)
    assert ("bf16" in line, "HIGHEST" in line) == (expected, not expected)


def test_a_layer_really_rounds_in_value_and_gradient(bfloat16):
    def layer(rows, kernel):
        return Pointwise(64, use_bias=False).apply({"params": {"kernel": kernel}}, rows)

    def both(rows, kernel, cotangent):
        value, pull_back = jax.vjp(layer, rows, kernel)
        return value, *pull_back(cotangent)

    found = ops.tuned_jit(both)(ROWS, KERNEL, COTANGENT)
    rows, kernel, cotangent = map(rounded, (ROWS, KERNEL, COTANGENT))
    expected = rows @ kernel, cotangent @ kernel.T, rows.T @ cotangent
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert np.abs(found[0] - ROWS @ KERNEL).max() > 0.01


def test_a_convolution_rounds_a_little_in_value_and_gradient(bfloat16):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(1, 600, 3)).astype(np.float32)
    grid = jax.jit(ops.build_grid, static_argnums=2)(points, np.ones((1, 600), bool), 16)
    cells, cotangent = rng.normal(size=(2, *grid.used.shape, 8)).astype(np.float32)
    kernel = rng.normal(size=(27 * 8, 8)).astype(np.float32)

    def both(cells, kernel, cotangent, stencil):
        value, pull_back = jax.vjp(partial(ops.convolve, stencil=stencil), cells, kernel)
        return value, *pull_back(cotangent)

    results = (
        jit(both)(cells, kernel, cotangent, grid.stencil) for jit in (jax.jit, ops.tuned_jit)
    )
    for exact, coarse in zip(*results, strict=True):
        assert 1e-4 < np.linalg.norm(coarse - exact) / np.linalg.norm(exact) < 1e-2


def test_coordinates_and_plain_products_are_not_rounded(bfloat16):
    places = ops.tuned_jit(ops.matmul)(ROWS[:, :3], KERNEL[:3])
    np.testing.assert_allclose(places, ROWS[:, :3] @ KERNEL[:3], atol=1e-5)
    np.testing.assert_allclose(ops.tuned_jit(jnp.matmul)(ROWS, KERNEL), ROWS @ KERNEL, atol=1e-4)


def test_feature_search_is_in_float32_whatever_the_default(bfloat16):
    features = 3 + np.random.default_rng(0).normal(size=(1, 500, 64)).astype(np.float32)
    search, mask = partial(ops.feature_knn, k=20), np.ones((1, 500), bool)
    np.testing.assert_array_equal(ops.tuned_jit(search)(features, mask), search(features, mask))
    with jax.default_matmul_precision("bfloat16"):
        assert "precision = [HIGHEST, HIGHEST]" in jax.jit(search).lower(features, mask).as_text()


@pytest.mark.parametrize("name", ["point_unet", "resdgcnn", "pvsegnet"])
def test_no_product_of_a_network_is_left_to_the_devices_default(bfloat16, name):
    network = Segmenter(build_backbone({"name": name}), (True, False))
    inputs = jnp.zeros((1, 1024, 3)), jnp.ones((1, 1024), bool), jnp.zeros((1, 4))
    weights = jax.eval_shape(network.init, jax.random.key(0), *inputs)

    def loss(weights):
        return network.apply(weights, *inputs, mutable=["batch_stats"])[0].classes.sum()

    kinds = {("bf16" in line, "HIGHEST" in line) for line in products(jax.grad(loss), weights)}
    assert (True, False) in kinds and (False, False) not in kinds
