"""The GPU's path, with its rounding to bfloat16, against the CPU's."""

import jax
import numpy as np
import optax
import pytest
from jax.flatten_util import ravel_pytree

import phenojax
from phenojax import ops
from phenojax.inference.inputs import network_inputs
from phenojax.nn import Segmenter, build_backbone
from phenojax.nn.heads.classes import class_losses
from phenojax.ops.precision import has_bfloat16
from phenojax.simulation import simulate_plant
from phenojax.training.step import initial_state
from toy_plants import toy_plant

pytestmark = pytest.mark.slow


def without_and_with_rounding(monkeypatch, function):
    """Both on the GPU's path, so that they search alike."""
    monkeypatch.setenv("PHENOJAX_GPU_PATH", "1")
    if not has_bfloat16(jax.local_devices()[0]):
        pytest.skip("this GPU has no bfloat16")
    with monkeypatch.context() as older:
        older.setattr("phenojax.ops.precision.has_bfloat16", lambda _: False)
        exact = function()
    return exact, function()


@pytest.mark.parametrize(
    ("name", "crop", "stage"),
    [
        ("cotton", "cotton", "boll"),
        ("soybean", "soybean", "vegetative"),
        ("seedling", "cotton", "seedling"),
    ],
)
def test_a_bundled_model_keeps_its_labels(monkeypatch, name, crop, stage):
    cloud = simulate_plant(crop, 77, stage=stage, points=4000).cloud

    def labels():
        model = phenojax.load_model(name).with_ensemble(samples=1, rotations=1)
        return model.predict(cloud.points)

    exact, rounded = without_and_with_rounding(monkeypatch, labels)
    assert not np.array_equal(exact.confidence, rounded.confidence)
    assert (exact.classes == rounded.classes).mean() > 0.99
    assert len(set(rounded.instances)) == pytest.approx(len(set(exact.instances)), rel=0.1)


@pytest.mark.parametrize(
    "architecture",
    [
        {"name": "point_unet"},
        {"name": "resdgcnn", "width": 0.25},
    ],
    ids=lambda architecture: architecture["name"],
)
def test_a_gradient_keeps_its_direction(monkeypatch, architecture):
    plant = toy_plant(0, points=1024)
    network = Segmenter(build_backbone(architecture), (False,) * 3)
    inputs = network_inputs(plant.points / 100, 1024, network)
    weights = initial_state(network, optax.identity(), inputs, seed=0).weights

    def loss(params):
        outputs, _ = network.apply(weights | {"params": params}, *inputs, mutable=["batch_stats"])
        allowed = plant.classes[None, :, None] == np.array([0, 1, 4])
        return sum(class_losses(outputs.classes, allowed).values())

    def loss_and_gradient():
        value, gradient = ops.tuned_jit(jax.value_and_grad(loss))(weights["params"])
        return float(value), np.asarray(ravel_pytree(gradient)[0])

    (value, exact), (rounded_value, rounded) = without_and_with_rounding(
        monkeypatch, loss_and_gradient
    )
    cosine = exact @ rounded / np.linalg.norm(exact) / np.linalg.norm(rounded)
    assert rounded_value != value and rounded_value == pytest.approx(value, rel=0.02)
    assert cosine > 0.95
