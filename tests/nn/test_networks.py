"""Every network learns one batch, and survives export and reload."""

import re

import jax
import numpy as np
import pytest

from phenojax import load_model
from phenojax.datasets.augmentation import Augmentation
from phenojax.datasets.records import make_record
from phenojax.geometry.sampling import Sampling
from phenojax.grouping.edges import EdgeGrouping
from phenojax.inference import Card, Model, OutputClass, save_model
from phenojax.inference.card import Heads
from phenojax.inference.inputs import network_inputs
from phenojax.inference.storage import named_arrays
from phenojax.io import UNLABELLED
from phenojax.nn import BACKBONES, Segmenter, build_backbone
from phenojax.nn.segmenter import backbone_defaults
from phenojax.ops import compilation
from phenojax.training.examples import ExampleMaker, SourceSpec
from phenojax.training.optimizers import make_optimizer
from phenojax.training.step import initial_state, make_step
from toy_plants import TOY_CLASSES, toy_plant

pytestmark = pytest.mark.slow

# Within the budget, so that a prediction sees the very points that were learned.
PLANT = toy_plant(0)
PLANT = PLANT.select(np.random.default_rng(0).permutation(len(PLANT))[:128])
RECORD = make_record(PLANT, np.array([0, 0, 1]), TOY_CLASSES, thin=True, period=3)
SMALL_UNET = {"widths": (16, 16), "encoder_blocks": (1, 1)}
HEADS = {
    "point_unet": Heads("edges", period=True),
    "pointnet": Heads("pointgroup"),
    "pointnet2_classifier": Heads("none", period=True, labels_points=False),
    "pointnet2_counter": Heads("none", period=True, labels_points=False),
}
TERMS = {
    "none": set(),
    "edges": {"edge", "offset", "radius"},
    "pointgroup": {"shift", "direction", "score"},
}
CASES = [(name, {}) for name in BACKBONES]
CASES += [("pvsegnet", {"detail": True, "own_statistics": True, "pvconv": False})]


@pytest.fixture(autouse=True)
def _compile_quickly(monkeypatch):
    options = compilation._options() | {"xla_backend_optimization_level": 0}
    monkeypatch.setattr(compilation, "_options", lambda: options)


@pytest.mark.parametrize(("name", "settings"), CASES)
def test_learns_one_batch_and_reloads(name, settings, tmp_path):
    size = SMALL_UNET if name == "point_unet" else {"width": 0.06}
    architecture = {"name": name} | size | settings
    classes = tuple(OutputClass(id_, names, id_ == 0) for id_, names in TOY_CLASSES.items())
    sampling, heads = Sampling(points=128, samples=1), HEADS.get(name, Heads("none"))
    card = Card("cotton", architecture, heads, classes, sampling, "learned", EdgeGrouping())
    model = Model(card, None)
    plain = Augmentation(crop_probability=0, thin_probability=0)
    maker = ExampleMaker(
        model.network, sampling, [SourceSpec(TOY_CLASSES, 128)], TOY_CLASSES, plain
    )
    batch, _ = maker.sample(0, RECORD, np.random.default_rng(0))

    optimizer = make_optimizer("adamw", 0.0)
    state = initial_state(model.network, optimizer, batch.inputs, seed=0)
    step, losses = make_step(model.network, optimizer), []
    for rate in [0.02] * 50 + [0.0] * 70:  # then batch norm's running statistics catch up
        state, terms = step(state, batch, rate, 1.0)
        losses.append(jax.device_get(terms))
    taught = {"class"} | TERMS[heads.organs] | ({"period"} if heads.period else set())
    for term in taught:
        each = [row[term] for row in losses]
        # A step that forms no proposal has no score to learn.
        assert np.mean(each[-5:]) < 0.6 * next(filter(None, each)), term

    model = model.replace(card, state.weights)
    save_model(model, tmp_path / "export")
    reloaded = load_model(tmp_path / "export")
    assert reloaded.digest() == model.digest()
    assert reloaded.network == model.network
    labels = reloaded.predict(RECORD.points)
    assert labels.period == (3 if heads.period else None)
    expected = RECORD.classes if heads.labels_points else UNLABELLED
    assert np.mean(labels.classes == expected) > 0.8  # the commonest class alone gives less


@pytest.mark.parametrize("name", BACKBONES)
@pytest.mark.parametrize(("switches", "head"), [(True, "edges"), (False, "pointgroup")])
def test_no_layer_has_an_automatic_name(name, switches, head):
    """Flax numbers such layers, so a new one would take the stored weights of another."""
    settings = {k: switches for k, v in backbone_defaults(name).items() if isinstance(v, bool)}
    network = Segmenter(build_backbone({"name": name} | settings), (True, False), head, True)
    inputs = network_inputs(RECORD.points, 128, network)
    shapes = jax.eval_shape(network.init, jax.random.key(0), *inputs)
    paths = list(named_arrays(jax.tree.map(lambda _: 0, shapes)))
    assert len(paths) > 20
    assert [path for path in paths if not re.fullmatch("[a-z0-9_/]+", path)] == []
