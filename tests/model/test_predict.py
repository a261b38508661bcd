import json
import shutil

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from phenojax import InputError, load_model
from phenojax.model import save_model
from toy_plants import BOLLS, LEAVES, toy_plant

PLANT = toy_plant(11)


def test_every_point_is_labelled_and_organs_are_counted(toy_model):
    classes, instances, scores, *_ = toy_model.predict(PLANT.points)
    assert (classes == PLANT.classes).mean() > 0.97
    counts = [len(set(instances[classes == id_]) - {0}) for id_ in (0, 1, 4)]
    assert counts == [LEAVES, 0, BOLLS]  # the model never saw separate bolls
    assert len(set(instances) - {0}) == LEAVES + BOLLS
    assert scores[instances[instances > 0]].min() > 0.6


def test_order_changes_no_label(toy_model):
    order = np.random.default_rng(0).permutation(len(PLANT))
    plain, shuffled = toy_model.predict(PLANT.points), toy_model.predict(PLANT.points[order])
    np.testing.assert_array_equal(np.array(plain[:2])[:, order], shuffled[:2])


@pytest.mark.parametrize(
    "change",
    [
        lambda points: points @ Rotation.from_euler("z", 77, degrees=True).as_matrix(),
        lambda points: points * 1000,
        lambda points: points / 1000 + [5e6, 5e6, 100],
    ],
    ids=["turned", "scaled", "moved"],
)
def test_pose_and_unit_do_not_matter(toy_model, change):
    same = (
        toy_model.predict(change(PLANT.points)).classes == toy_model.predict(PLANT.points).classes
    )
    assert same.mean() > 0.99


def test_any_size_runs_on_one_compiled_program(toy_model):
    for points in (480, 2000, 30_000):
        plant = toy_plant(11, points)
        assert (toy_model.predict(plant.points).classes == plant.classes).mean() > 0.9
    assert toy_model._forward._cache_size() == 1


@pytest.mark.parametrize("points", [PLANT.points[:5], np.ones((9000, 3)), np.zeros((0, 3))])
def test_too_few_distinct_points_are_refused(toy_model, points):
    with pytest.raises(InputError, match="too few points"):
        toy_model.predict(points)


def test_a_saved_model_is_the_same_model(toy_model, tmp_path):
    save_model(toy_model, tmp_path / "export")
    save_model(toy_model, tmp_path / "export")
    assert load_model(tmp_path / "export").digest() == toy_model.digest()
    with pytest.raises(InputError, match="not an export"):
        save_model(toy_model, tmp_path)


def test_a_missing_damaged_or_newer_export_says_so(toy_run, tmp_path):
    with pytest.raises(InputError, match=r"did you mean .*export"):
        load_model(toy_run)
    export = shutil.copytree(toy_run / "export", tmp_path / "export")
    card = json.loads((export / "card.json").read_text())
    shutil.rmtree(export / "weights")
    with pytest.raises(InputError, match="weights are missing or damaged"):
        load_model(export)
    (export / "card.json").write_text(json.dumps(card | {"format_version": 99}))
    with pytest.raises(InputError, match="needs a newer phenojax"):
        load_model(export)
