import json

import jax
import numpy as np
import pytest
from flax.traverse_util import unflatten_dict

import phenojax
from phenojax.core.errors import InputError, ModelError
from phenojax.datasets.augmentation import Augmentation
from phenojax.datasets.graphs import SimulatedGraphs
from phenojax.nn.structure import StructureNetwork
from phenojax.structure.network import NumpyLayers, forward
from phenojax.structure.sampling import draw, thin
from phenojax.structure.weights import BUNDLED, bundled_weights, read_weights
from phenojax.training.structure_examples import StructureExampleMaker, _padded
from phenojax.training.structure_teacher import RealGraphs, _longest_rise

STEMS = {"crop": "soybean_stem", "points": (2000, 3000), "budget": 2048}


def test_numpy_runs_the_network_that_flax_trains_whatever_the_padding():
    plant, weights = SimulatedGraphs("cotton", (4000, 4001))[0], bundled_weights()
    inputs = draw(thin(plant.points / 500, plant.roles), 300, 0).inputs
    own = {name: each for name, each in weights.items() if not name.startswith("judge/")}
    apply = jax.jit(StructureNetwork().apply)
    trained = apply({"params": unflatten_dict(own, sep="/")}, *_padded(inputs, 1024))
    for ours, theirs in zip(forward(NumpyLayers(weights), inputs), trained, strict=True):
        np.testing.assert_allclose(ours, theirs[:, : ours.shape[1]], atol=5e-3, rtol=5e-3)


def test_the_density_that_is_taught_adds_up_to_the_nodes_below_the_tip():
    plant = SimulatedGraphs("cotton", (20_000, 20_001), stages=("defoliated",))[0]
    maker, rng = StructureExampleMaker([4096], Augmentation(shift=0)), np.random.default_rng(0)
    inputs, taught = maker.pose(maker.sample(0, plant, rng), rng)
    on_main = taught.kind[0, :, 0] > 0
    feet = (inputs.points + taught.offset)[0, on_main]
    order = np.argsort(feet[:, 2])
    along = np.append(0, np.linalg.norm(np.diff(feet[order], axis=0), axis=1).cumsum())
    total = np.trapezoid(taught.nodes[0, on_main][order], along)
    assert total == pytest.approx(len(plant.graph.main_stem.nodes) - 1, rel=0.1)


def test_a_date_on_which_the_plant_seems_to_shrink_is_left_out():
    assert _longest_rise([10, 12, 30, 14, 13.8, 9, 16], 0.96) == [0, 1, 3, 4, 6]


@pytest.mark.slow
def test_known_junctions_decide_a_real_stems_branches(shared, tmp_path):
    source = shared / "data" / "soybean-stems"
    for name in ("001B_M.ply", "classes.csv", "branch_angles.csv"):
        (tmp_path / name).write_bytes((source / name).read_bytes())
    (tmp_path / "samples.csv").write_text("file,unit,up,split\n001B_M.ply,m,z,train\n")
    (plant,) = RealGraphs(str(tmp_path), junctions="branch_angles.csv").labelled_by(
        bundled_weights()
    )
    assert len(plant.graph.branches) == 3 and (plant.point_axes >= 0).mean() > 0.95


@pytest.mark.slow
def test_a_run_exports_weights_that_open_without_its_folder(tmp_path):
    overrides = {"data.more": (STEMS,), "train.steps": 2, "init": str(BUNDLED)}
    trained = phenojax.train("release_structure", tmp_path, overrides)
    stored = read_weights(tmp_path / "export")
    assert stored.keys() == trained.keys() == bundled_weights().keys()
    assert stored["output/kernel"] == pytest.approx(trained["output/kernel"], abs=2e-3)

    card = tmp_path / "export" / "card.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"format_version": 2}))
    with pytest.raises(ModelError, match="newer phenojax"):
        read_weights(tmp_path / "export")


def test_real_plants_need_a_network_to_label_them(tmp_path):
    with pytest.raises(InputError, match="init"):
        phenojax.train("release_structure", tmp_path, {"init": ""})
