"""Scans as they come, through the whole pipeline."""

import json
from dataclasses import replace

import numpy as np
import pytest

import phenojax
from phenojax import io
from phenojax.commands.main import main
from phenojax.simulation import simulate_plant
from toy_plants import toy_plant

pytestmark = pytest.mark.slow


def traits(row):
    return {name: value for name, value in row.items() if not isinstance(value, str)}


def test_a_potted_plant_in_any_pose_is_stood_up_and_cleaned(toy_model, tmp_path):
    scan = simulate_plant("soybean", 3, stage="mature", points=30_000, pot=True, pose="random")
    io.write_ply(tmp_path / "raw.ply", io.Cloud(scan.cloud.points))
    phenojax.analyze(tmp_path / "raw.ply", toy_model, tmp_path / "out", unit="mm")
    (written,) = io.find_scans([tmp_path / "out" / "clouds"])
    assert np.dot(written.up, scan.up) > np.cos(np.radians(5))
    assert ((io.read_scan(written).classes == 7) == (scan.cloud.classes == 7)).mean() > 0.97


def test_a_mirrored_or_doubled_scan_gives_the_same_traits(toy_model, tmp_path):
    points = toy_plant(7).points
    copies = {"plain": points, "mirrored": points * [-1, 1, 1], "twice": np.tile(points, (2, 1))}
    for name, each in copies.items():
        io.write_ply(tmp_path / "in" / f"{name}.ply", io.Cloud(each))
    results = phenojax.analyze(tmp_path / "in", toy_model, tmp_path / "out", unit="mm", up="z")
    mirrored, plain, twice = map(traits, results.plants)
    assert mirrored == pytest.approx(plain, rel=1e-6)
    assert twice == pytest.approx(plain, rel=1e-6)


def test_clouds_that_are_no_plant_fail_with_their_cause(toy_model, tmp_path):
    points = toy_plant(7).points
    clouds = {"flat": points * [1, 1, 0], "nan": points * np.nan, "one": points[:1]}
    for name, each in clouds.items():
        io.write_ply(tmp_path / "in" / f"{name}.ply", io.Cloud(each))
    failed = phenojax.analyze(tmp_path / "in", toy_model, tmp_path / "out").failed
    for row, cause in zip(failed, ("one plane", "no finite points", "too few"), strict=True):
        assert cause in row["message"].removeprefix(row["file"])


def test_a_crop_box_and_a_wrong_unit(tmp_path):
    io.write_ply(tmp_path / "a.ply", toy_plant(0))
    box = "-99,-99,-1,99,99,150"
    (row,) = phenojax.measure(
        tmp_path / "a.ply", tmp_path / "o", unit="m", up="z", crop_box=box
    ).plants
    assert row["plant_height_mm"] == pytest.approx(150_000, rel=0.03)
    assert "likely_wrong_unit" in row["flags"]
    cloud = io.read(tmp_path / "o" / "clouds" / "a.ply")
    np.testing.assert_array_equal(cloud.classes == 7, cloud.points[:, 2] > 150)


def test_inspect(tmp_path, capsys):
    plant = toy_plant(0)
    points = plant.points.copy()
    points[0] = np.nan
    io.write_ply(tmp_path / "a.ply", replace(plant, points=points))
    assert main(["inspect", str(tmp_path / "a.ply"), "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["points"], facts["finite_points"], facts["instances"]) == (2000, 1999, 4)
    assert facts["bbox_max"] == points[1:].max(0).tolist()
    assert main(["inspect", str(tmp_path / "none.ply")]) == 2
