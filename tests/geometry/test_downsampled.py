import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from phenojax.geometry.downsampled import Downsampled
from phenojax.geometry.frame import canonical_axes, centred_columns
from phenojax.geometry.voxels import voxel_means


@pytest.mark.parametrize("size", [0.2, 1e-5])  # the row numbers fit in the keys, or do not
def test_voxels_are_numbered_as_numpy_sorts_them(size):
    points = np.random.default_rng(0).normal(size=(20_000, 3))
    expected = np.unique(np.floor(points / size), axis=0, return_inverse=True)[1].ravel()
    means, voxel = voxel_means(points, size)
    assert np.array_equal(voxel, expected)
    assert means[voxel[0]] == pytest.approx(points[voxel == voxel[0]].mean(axis=0))


def test_a_sheet_has_its_normal_and_spacing():
    turn = Rotation.random(rng=0).as_matrix()
    sheet = Downsampled.of(np.random.default_rng(0).random((2500, 3)) * [1, 1, 0] @ turn, 2500)
    assert np.abs(sheet.normals @ turn[2]) == pytest.approx(1)
    assert sheet.spacing == pytest.approx(0.02, rel=0.1)


def test_an_exact_line_has_unit_normals():
    line = Downsampled.of(np.outer(np.arange(50.0), [0, 0, 1]), 50)
    assert np.linalg.norm(line.normals, axis=1) == pytest.approx(1)
    assert np.abs(line.tangents[:, 2]) == pytest.approx(1)


def test_canonical_coordinates_ignore_pose_and_mirroring():
    points = np.random.default_rng(1).exponential([5, 3, 1], (500, 3))
    moved = Rotation.random(rng=1).apply(points * [1, -1, 1]) + 7
    first, second = (canonical_axes(centred_columns(each)[1])[2] for each in (points, moved))
    assert second == pytest.approx(first)
