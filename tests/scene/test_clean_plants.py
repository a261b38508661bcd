"""Scans that hold nothing but a plant."""

import numpy as np
import pytest

from phenojax.core.crops import CROPS
from phenojax.core.errors import InputError
from phenojax.io import Cloud, find_scans, read_scan
from phenojax.scene import describe, find_scene
from phenojax.simulation.scans import STAGES
from poses import degrees, turn

Z = (0, 0, 1)


def rod(start, end, count, rng):
    return np.linspace(start, end, count) + rng.normal(0, 1.5, (count, 3))


@pytest.mark.parametrize(("crop", "stage"), [(c, s) for c in CROPS for s in STAGES[c]])
def test_a_turned_plant_is_stood_up_and_loses_nothing(plant_of, crop, stage):
    scene = find_scene(plant_of(crop, stage) @ turn(1).T)
    assert not scene.background.any()
    assert degrees(scene.up, turn(1)[:, 2]) < 30
    assert set(scene.flags) <= {"up_doubtful"}


def test_a_levelled_file_gets_its_own_axis(cotton):
    scene = find_scene(cotton[:, [0, 2, 1]] * [1, -1, 1])
    assert (scene.up.tolist(), scene.up_source) == ([0, -1, 0], "file_axis")


def test_a_given_up_is_kept(cotton):
    scene = find_scene(cotton, up=(3, 0, 4))
    assert (scene.up.tolist(), scene.up_source) == ([0.6, 0, 0.8], "given")


def test_a_bare_rod_has_no_sure_up():
    scene = find_scene(rod([0, 0, 0], [300, 300, 300], 3000, np.random.default_rng(0)))
    assert "up_doubtful" in scene.flags
    assert not scene.background.any()


def test_gaps_in_a_stem_and_a_thinly_scanned_branch_stay():
    rng = np.random.default_rng(0)
    stem = rod([0, 0, 0], [0, 0, 600], 4000, rng)
    stem = stem[stem[:, 2] % 150 < 110]
    trail = rod([0, 0, 400], [150, 0, 550], 9, rng)
    tip = rod([150, 0, 550], [170, 0, 570], 60, rng)
    assert not find_scene(np.concatenate([stem, trail, tip])).background.any()


def test_a_flat_leaf_is_no_table():
    rng = np.random.default_rng(0)
    blade = rng.uniform([-40, -25, 99.9], [40, 25, 100.1], (4000, 3))
    blade = blade[np.hypot(blade[:, 0] / 40, blade[:, 1] / 25) < 1] + [40, 0, 0]
    stem = rod([0, 0, 0], [0, 0, 100], 800, rng)
    assert not find_scene(np.concatenate([blade, stem])).background.any()


def test_outliers_go(cotton):
    outliers = np.random.default_rng(0).uniform(cotton.min(axis=0), cotton.max(axis=0), (400, 3))
    scene = find_scene(np.concatenate([cotton, outliers, [[1e20, 0, 0], [np.nan, 0, 0]]]), up=Z)
    assert scene.background[: len(cotton)].mean() < 0.005
    assert scene.background[len(cotton) :].mean() > 0.8
    assert scene.background[-2:].all()


@pytest.mark.parametrize("up", [Z, None])
def test_two_plants_are_flagged_and_a_crop_box_picks_one(cotton, up):
    shift = np.array([1.3 * np.ptp(cotton[:, 0]), 0, 0])
    both = np.concatenate([cotton, cotton * [1, -1, 0.9] + shift])
    assert "several_plants" in find_scene(both, up).flags
    scene = find_scene(both, up, crop=(tuple(cotton.min(axis=0)), tuple(cotton.max(axis=0))))
    assert np.array_equal(scene.background, np.arange(len(both)) >= len(cotton))
    assert "several_plants" not in scene.flags


@pytest.mark.parametrize("foot", ["clamp", "roots"])
def test_a_hidden_stem_base_is_flagged(plant_of, foot):
    rng = np.random.default_rng(0)
    plant = plant_of("soybean", "mature")
    if foot == "clamp":
        extra = rng.uniform(-1, 1, (2000, 3))
        extra *= [40, 25, 20] / np.abs(extra).max(axis=1, keepdims=True)
    else:
        ends = rng.uniform([-70, -70, -90], [70, 70, -40], (12, 3))
        extra = np.concatenate([rod([0, 0, 0], end, 150, rng) for end in ends])
    assert "base_unseen" in find_scene(np.concatenate([plant, extra]), up=Z).flags


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (np.full((500, 3), np.nan), "too few finite points"),
        (np.ones((1, 3)), "too few finite points"),
        (np.full((500, 3), 0.1), "all the same"),
        (np.random.default_rng(0).random((500, 3)) * [1, 1, 0] @ turn(0), "in one plane"),
    ],
)
def test_what_cannot_be_a_plant_is_refused_but_described(points, cause):
    with pytest.raises(InputError, match=cause):
        find_scene(points)
    assert cause in describe(Cloud(points))["problem"]


@pytest.mark.parametrize("name", ["cotton-bolls", "soybean-season", "soybean-stems"])
def test_real_plants_lose_next_to_nothing(shared, name):
    scans = [scan for scan in find_scans([shared / "data" / name]) if scan.split == "train"]
    for scan in scans[:4]:
        assert find_scene(read_scan(scan).points).background.mean() < 0.005
