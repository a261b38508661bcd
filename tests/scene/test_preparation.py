from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from phenojax import io
from phenojax.datasets.sources import Folder
from phenojax.geometry.sampling import in_plant_radii
from phenojax.scene import prepare, scene_of


def coarse_mesh(points):
    """Small triangles at the points."""
    corners = points[:, None] + np.random.default_rng(0).normal(0, 2, (len(points), 3, 3))
    return io.Cloud(corners.reshape(-1, 3), faces=np.arange(3 * len(points)).reshape(-1, 3))


def test_a_mesh_has_one_scene_whoever_asks(cotton):
    mesh = coarse_mesh(cotton[::4] @ [[0.8, 0, 0.6], [0, 1, 0], [-0.6, 0, 0.8]])
    prepared, scene = prepare(io.Scan(Path("a.ply"), "a.ply"), mesh), scene_of(mesh)
    assert len(prepared.points) > len(mesh)
    assert prepared.scan.up == tuple(scene.up)
    assert np.array_equal(prepared.background[: len(mesh)], scene.background)


def test_a_given_up_and_scale_stand_the_plant_up_in_millimetres(cotton):
    scan = io.Scan(Path("a.ply"), "a.ply", up=(0, 1, 0), mm_per_unit=1000)
    prepared = prepare(scan, io.Cloud(cotton[:, [0, 2, 1]] / 1000), find_background=False)
    assert np.ptp(prepared.points[:, 2]) == pytest.approx(np.ptp(cotton[:, 2]))
    assert not prepared.background.any()


def test_training_sees_the_points_that_analyze_sees(cotton, tmp_path):
    mesh = coarse_mesh(cotton[::4])
    io.write_ply(tmp_path / "a.ply", replace(mesh, classes=np.ones(len(mesh), np.int32)))
    (tmp_path / "samples.csv").write_text("file,up,split\na.ply,z,train\nb.ply,z,test\n")
    io.write_ply(tmp_path / "b.ply", replace(mesh, classes=np.full(len(mesh), 2, np.int32)))
    folder, scan = Folder(str(tmp_path), make_val=False), io.find_scans([tmp_path])[1]
    (record,) = folder.records("test")
    seen = prepare(scan, io.read_scan(scan), find_background=False).points
    assert len(seen) > len(mesh)
    np.testing.assert_allclose(record.points, in_plant_radii(seen), atol=1e-5)
