"""The quick routines against plain ones."""

import numpy as np
import pytest

from phenojax.geometry.downsampled import Downsampled
from phenojax.geometry.voxels import voxel_means
from phenojax.scene.grains import to_grains


@pytest.mark.parametrize("size", [0.2, 1e-5])
def test_grains_are_voxel_means(size):
    points = np.random.default_rng(0).normal(size=(70_000, 3))
    for found, expected in zip(to_grains(points, size), voxel_means(points, size), strict=True):
        assert np.array_equal(found, expected)


def test_normals_and_tangents_are_eigenvectors(cotton):
    surface = Downsampled.of(cotton, 3000)
    patches = surface.points[surface.neighbours]
    patches -= patches.mean(axis=1, keepdims=True)
    axes = np.linalg.eigh(patches.mT @ patches)[1]
    assert np.abs(np.vecdot(axes[..., 0], surface.normals)) == pytest.approx(1)
    assert np.abs(np.vecdot(axes[..., 2], surface.tangents)) == pytest.approx(1)


def test_an_exact_line_has_unit_normals():
    surface = Downsampled.of(np.outer(np.arange(50.0), [0, 0, 1]), 50)
    assert np.linalg.norm(surface.normals, axis=1) == pytest.approx(1)
    assert np.abs(surface.tangents[:, 2]) == pytest.approx(1)
