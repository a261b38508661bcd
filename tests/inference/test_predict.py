import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from phenojax import InputError, load_model
from phenojax.geometry.sampling import Sampling
from phenojax.inference import Model, OutputClass, save_model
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


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (np.c_[PLANT.points, PLANT.points], r"shape is \(2000, 6\)"),
        (PLANT.points[:, :2], "N x 3"),
        (PLANT.points.T, "N x 3"),
        (PLANT.points[None], "N x 3"),
        (PLANT.points.ravel(), "N x 3"),
        (np.r_[PLANT.points, [[0, np.nan, 0], [np.inf, 0, 0]]], "2 of them are NaN or infinite"),
        (PLANT.points + 1j, "no array of numbers"),
        ([[0, 0, 0], [0, 0]], "no array of numbers"),
        (PLANT, "this Cloud is no array"),
        ("plant.ply", "no array of numbers"),
        (None, "no array of numbers"),
    ],
)
def test_points_that_are_not_x_y_and_z_are_refused(toy_model, points, message):
    with pytest.raises(InputError, match=message):
        toy_model.predict(points)


def test_points_may_be_lists_or_of_any_type_of_number(toy_model):
    points = np.round(PLANT.points + 100)
    expected = toy_model.predict(points).classes
    for given in (points.tolist(), points.astype(np.uint16), points.astype(np.float16)):
        np.testing.assert_array_equal(toy_model.predict(given).classes, expected)


@pytest.mark.parametrize("period", [0, 9, -1, 2.5, np.nan, True, "boll", [1, 2], np.arange(4)])
def test_a_period_that_does_not_exist_is_refused(toy_model, period):
    with pytest.raises(InputError, match="period: give a whole number from 1 to 4"):
        toy_model.predict(PLANT.points, period=period)


@pytest.mark.parametrize("period", [np.int64(2), np.float32(2), 2.0])
def test_a_period_may_be_any_type_of_number(toy_model, period):
    assert repr(toy_model.predict(PLANT.points, period=period).period) == "2"


def test_a_saved_model_is_the_same_model(toy_model, tmp_path):
    save_model(toy_model, tmp_path / "export")
    save_model(toy_model, tmp_path / "export")
    assert load_model(tmp_path / "export").digest() == toy_model.digest()
    with pytest.raises(InputError, match="not an export"):
        save_model(toy_model, tmp_path)


def test_an_export_of_format_1_gives_the_same_answers():
    model, points = load_model(Path(__file__).parent / "exports" / "format_1"), toy_plant(0).points
    chances = [[0.3111, 0.3306, 0.3583], [0.3138, 0.3328, 0.3534]]
    np.testing.assert_allclose(
        model.predict_ensemble(points).probabilities[::500], chances, atol=2e-3
    )
    period = model.period_model.predict_ensemble(points).period
    np.testing.assert_allclose(period, [0.2997, 0.3644, 0.1902, 0.1456], atol=2e-3)


def test_a_small_scan_is_not_padded_to_the_whole_budget(toy_model):
    sampling = Sampling(points=8192, samples=1)
    model = Model(replace(toy_model.card, sampling=sampling), toy_model.weights)
    assert model.predict_ensemble(PLANT.points).finest.organs.centre.shape[1] == 2048


def test_filters_call_floaters_background_but_not_a_sparse_stalk(open3d, toy_model):
    card = replace(toy_model.card, sampling=replace(toy_model.card.sampling, filters=True))
    card = replace(card, classes=(*card.classes[:2], OutputClass(7, ("background",), False)))
    plant = toy_plant(11, 8000).points
    stalk, floaters = [[0, 0, 306], [0, 0, 311]], [[150, 0, 0], [0, 200, 100]]
    ensemble = toy_model.replace(card, toy_model.weights).predict_ensemble(
        np.r_[plant, stalk, floaters]
    )
    kept = card.sampling.candidates(ensemble.downsampled)
    assert not np.isin(ensemble.voxel[-3:], kept).any()
    assert ensemble.probabilities[ensemble.voxel[-4:]].argmax(1).tolist() == [1, 1, 2, 2]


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
