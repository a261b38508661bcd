"""The public functions: stages, seeds, frames, pots and seasons."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from phenojax import io
from phenojax.core.classes import BACKGROUND, BOLL, CLASS_NAMES, LEAF
from phenojax.core.errors import InputError
from phenojax.simulation import SCANNERS, STAGES, simulate_plant, simulate_season

STEMS = {"stem", "main_stem"}
ORGANS = {  # that a stage must show, and that it may
    ("soybean", "seedling"): ({"leaf"}, set()),
    ("soybean", "vegetative"): ({"leaf"}, set()),
    ("soybean", "flowering"): ({"leaf"}, set()),
    ("soybean", "pod_fill"): ({"leaf", "pod"}, set()),
    ("soybean", "mature"): ({"pod"}, set()),
    ("cotton", "seedling"): ({"leaf"}, set()),
    ("cotton", "bud"): ({"leaf", "bud"}, set()),
    ("cotton", "flower"): ({"leaf", "flower"}, {"bud"}),
    ("cotton", "boll"): ({"leaf", "boll"}, {"bud", "flower"}),
    ("cotton", "defoliated"): ({"boll"}, set()),
    ("field_cotton", "defoliated"): ({"boll"}, set()),
    ("soybean_stem", "mature"): (set(), set()),
    ("herb", "vegetative"): ({"leaf"}, set()),
    ("tomato", "seedling"): ({"leaf"}, set()),
    ("tobacco", "seedling"): ({"leaf"}, set()),
} | {
    (grass, stage): ({"leaf"}, set())
    for grass in ("maize", "sorghum")
    for stage in ("seedling", "vegetative")
}


@pytest.mark.parametrize(("crop", "stage"), [(c, s) for c in STAGES for s in STAGES[c]])
def test_each_stage_shows_its_organs(crop, stage):
    needed, allowed = ORGANS[crop, stage]
    for seed, scanner in enumerate(SCANNERS):
        scan = simulate_plant(crop, seed, stage=stage, points=7001, scanner=scanner)
        assert scan.cloud.points.shape == (7001, 3) and np.isfinite(scan.cloud.points).all()
        shown = {CLASS_NAMES[id_] for id_ in np.unique(scan.cloud.classes)} - {"background"}
        stems = {"main_stem"} if crop in ("maize", "sorghum", "soybean_stem") else STEMS
        assert needed | stems <= shown <= needed | STEMS | allowed
        period = min(STAGES[crop].index(stage) + 1, 4) if crop == "cotton" else None
        period = 4 if crop == "field_cotton" else period
        assert scan.period == scan.plant_truth["growth_period"] == period
        assert (scan.stage, scan.scanner) == (stage, scanner)


@pytest.mark.parametrize("crop", STAGES)
def test_a_seed_is_one_plant_however_it_is_scanned(crop):
    first = simulate_plant(crop, (5, 1), points=1)
    options = {"points": 3000, "scanner": "lidar", "pot": True}
    second = simulate_plant(crop, [5, 1], stage=first.stage, **options)
    assert first.plant_truth == second.plant_truth | {"pot_diameter_mm": None}
    for one, other in zip(first.organ_truth, second.organ_truth, strict=True):
        assert one | {"point_count": 0} == other | {"point_count": 0}
    assert simulate_plant(crop, (5, 2), points=1).plant_truth != first.plant_truth


def test_any_pose_and_unit():
    upright = simulate_plant("cotton", 1, points=300)
    posed = simulate_plant("cotton", 1, points=300, pose="random", mm_per_unit=40)
    assert posed.plant_truth == upright.plant_truth and abs(posed.up[2]) < 0.999

    def places(scan):
        organs = [[row[axis] for axis in "xyz"] for row in scan.organ_truth]
        return np.concatenate([scan.cloud.points, organs])

    np.testing.assert_allclose(pdist(places(posed)) * 40, pdist(places(upright)), atol=1e-6)
    heights = (places(posed) - posed.stem_base) @ posed.up * posed.mm_per_unit
    np.testing.assert_allclose(heights, places(upright)[:, 2], atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_the_pot_is_as_wide_as_its_truth(seed):
    scan = simulate_plant("soybean", seed, points=30_000, scanner="ideal", pot=True)
    props = scan.cloud.points[scan.cloud.classes == BACKGROUND]
    diameter = scan.plant_truth["pot_diameter_mm"]
    rim = props[np.abs(props[:, 2]) < 0.11 * diameter]
    np.testing.assert_allclose(np.ptp(rim[:, :2], axis=0), diameter, rtol=0.01)
    assert 0.1 < len(props) / 30_000 < 0.7


def test_mature_soybean_varies_as_much_as_the_crop():
    plants = [simulate_plant("soybean", seed, stage="mature", points=1) for seed in range(25)]
    for column, low, high in [("plant_height_mm", 300, 750), ("pod_count", 16, 80)]:
        values = [plant.plant_truth[column] for plant in plants]
        assert min(values) < low and max(values) > high
    organs = [row for plant in plants for row in plant.organ_truth]
    assert {row["seed_count"] for row in organs if row["organ"] == "pod"} == {1, 2, 3, 4}
    assert 40 < np.mean([row["angle_deg"] for row in organs if row["organ"] == "branch"]) < 56


@pytest.mark.parametrize("percent", [0, 60])
def test_a_season_follows_one_plant_and_sheds_as_asked(percent):
    season = simulate_season(3, dates=8, shedding_percent=percent, points=100, pot=True)
    rows = [scan.plant_truth for scan in season.scans]
    assert season.days == sorted(set(season.days))
    assert (season.scans[0].period, season.scans[-1].period) == (1, 4)
    for column in ("main_stem_length_mm", "node_count", "stem_diameter_mm"):
        assert (np.diff([row[column] for row in rows]) >= 0).all()
    assert len({row["pot_diameter_mm"] for row in rows}) == 1
    assert rows[-1]["bud_count"] == rows[-1]["flower_count"] == 0

    def sites(scan):
        return {(row["node"], row["position"]) for row in scan.organ_truth if row["position"]}

    truth, counts = season.series_truth, [len(sites(scan)) for scan in season.scans]
    assert truth["shedding_rate_percent"] == pytest.approx(100 * (1 - counts[-1] / max(counts)))
    assert truth["fruit_lost_percent"] == pytest.approx(percent, abs=4)
    ever = set().union(*map(sites, season.scans))
    assert 100 * (1 - counts[-1] / len(ever)) == pytest.approx(percent, abs=6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"crop": "rice"}, "soybean, cotton"),
        ({"stage": "mature"}, "defoliated"),
        ({"seed": -1}, "seed"),
        ({"seed": 1.5}, "seed"),
        ({"seed": []}, "seed"),
        ({"points": 0}, "points"),
        ({"points": 1e4}, "whole number"),
        ({"scanner": "phone"}, "photogrammetry"),
        ({"pose": "flat"}, "upright"),
        ({"mm_per_unit": float("nan")}, "mm_per_unit"),
        ({"scanner_settings": {"noise": 1}}, "noise_mm"),
        ({"scanner_settings": {"noise_mm": -1}}, "from 0"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        simulate_plant(**{"crop": "cotton", "seed": 0} | arguments)


def test_simulating_does_not_import_jax():
    code = "import sys, phenojax.simulation; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_cotton_has_the_class_shares_of_real_scans(shared):
    def shares(clouds):
        rows = [[np.mean(cloud.classes == id_) for id_ in (LEAF, BOLL)] for cloud in clouds]
        return np.median(rows, axis=0)

    scans = [scan for scan in io.find_scans([shared / "data/cotton-bolls"]) if scan.split == "val"]
    plants = (simulate_plant("cotton", seed, stage="boll", points=2000) for seed in range(15))
    simulated = shares(plant.cloud for plant in plants)
    np.testing.assert_allclose(simulated, shares(map(io.read_scan, scans)), atol=0.1)
