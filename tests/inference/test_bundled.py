"""The models in the package, on plants that they never saw."""

import numpy as np
import pytest

import phenojax
from phenojax.core.classes import STANDARD_CLASSES
from phenojax.core.labels import Labels
from phenojax.inference.card import BUNDLED, export_folder
from phenojax.metrics.labels import LabelScores
from phenojax.simulation import simulate_plant

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def models():
    return {name: phenojax.load_model(name) for name in BUNDLED}


@pytest.mark.parametrize("name", BUNDLED)
def test_a_model_is_small_and_credits_its_data(models, name):
    assert sum(path.stat().st_size for path in export_folder(name).rglob("*")) < 10e6
    real = [source for source in models[name].card.training_data if not source["simulated"]]
    assert real and all("not stated" not in (each["credit"], each["licence"]) for each in real)
    assert ("seedlings" in [each["name"] for each in real]) == (name == "seedling")


def test_cards_name_the_organs_that_only_simulation_showed(models):
    unchecked = {
        name: {each.names[0] for each in model.card.classes if each.simulated_only} - {"background"}
        for name, model in models.items()
    }
    expected = {"cotton": {"main_stem", "bud", "flower"}, "soybean": {"main_stem", "pod"}}
    assert unchecked == expected | {"seedling": set()}


@pytest.mark.parametrize(
    ("name", "crop", "stage", "organ"),
    [
        ("cotton", "cotton", "defoliated", "boll"),
        ("soybean", "soybean", "mature", "pod"),
        ("seedling", "cotton", "seedling", "leaf"),
    ],
)
def test_organs_are_found_on_a_new_plant(models, name, crop, stage, organ):
    scan = simulate_plant(crop, 77, stage=stage, points=40_000)
    labels = models[name].predict(scan.cloud.points)
    scores = LabelScores(STANDARD_CLASSES, models[name].card.class_table)
    scores.add(Labels(scan.cloud.classes, scan.cloud.instances), labels)
    found = scores.summary()["classes"][organ]
    assert found["iou"] > 88 and found["mcov"] > 75
    assert labels.period == (4 if name == "cotton" else None)
    right = labels.classes == scan.cloud.classes
    assert labels.confidence[right].mean() > labels.confidence[~right].mean()


def test_close_ups_draw_pods_better_than_the_whole_plants_sample_does(models):
    scans = [simulate_plant("soybean", n, stage="mature", points=100_000) for n in (79, 80, 81)]
    coarse = models["soybean"].replace(models["soybean"].card, models["soybean"].weights)
    coarse.pod_model = None
    missed = []
    for model in (coarse, models["soybean"]):
        scores = LabelScores(STANDARD_CLASSES, model.card.class_table)
        for cloud in (scan.cloud for scan in scans):
            scores.add(Labels(cloud.classes, cloud.instances), model.predict(cloud.points))
        missed.append(100 - scores.summary()["classes"]["pod"]["mcov"])
    assert missed[1] < 0.7 * missed[0]


def test_a_cloud_that_is_no_plant_is_unfamiliar(models):
    ball = np.random.default_rng(0).normal(size=(4000, 3))
    plant = simulate_plant("soybean", 78, stage="vegetative", points=4000).cloud.points
    assert (
        models["soybean"].predict(ball).ood_score > 1 > models["soybean"].predict(plant).ood_score
    )


def test_real_cotton_stays_accurate(models, shared):
    assert (
        phenojax.evaluate(shared / "data" / "cotton-bolls", models["cotton"], split="val")["miou"]
        > 95
    )


def test_real_soybeans_bear_pods_late_in_the_season_and_not_before(models, shared):
    """Their labels merge pods with stems, which must not have erased them."""
    shares = []
    for date in ("20190624", "20190826"):
        cloud = phenojax.read(shared / "data" / "soybean-season" / f"{date}_DN252.ply")
        classes = models["soybean"].predict(cloud.points[:, [2, 0, 1]]).classes
        shares.append((classes[cloud.classes == 1] == 6).mean())
    assert shares[0] < 0.02 and shares[1] > 0.25
