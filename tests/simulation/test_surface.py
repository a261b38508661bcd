"""Surfaces against shapes whose measures are known."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from phenojax.simulation.axes import Axes
from phenojax.simulation.directions import unit


def cylinder(direction, length=50.0, radius=6.0):
    directions = unit(np.array([[direction]], float))
    radii = np.full((1, 2), radius)
    return Axes(np.zeros((1, 3)), directions, np.array([[length]]), radii, swelling=0.2)


@pytest.mark.parametrize("direction", [(0, 0, 1), (1, 0, 0), (1, 2, -3)])
def test_a_stem_is_round_to_a_hundredth_of_a_millimetre(direction):
    samples = cylinder(direction).surface().sample(np.random.default_rng(0), 5000)
    axis = unit(np.array(direction, float))
    along = axis @ samples.xyz
    radial = (samples.xyz - np.outer(axis, along))[:, along < 40]
    np.testing.assert_allclose(np.linalg.norm(radial, axis=0), 6, atol=0.01)
    outwards = (radial / 6 * samples.normal[:, along < 40]).sum(axis=0)
    assert outwards.min() > 0.99


def test_points_are_spread_by_area():
    surface = cylinder((0, 0, 1)).surface()
    samples = surface.sample(np.random.default_rng(0), 20_000)
    assert samples.xyz.shape == (3, 20_000)
    counts = np.histogram(samples.xyz[2], bins=4, range=(0, 40))[0]
    expected = 20_000 * 2 * np.pi * 6 * 10 / surface.area_mm2.sum()
    np.testing.assert_allclose(counts, expected, rtol=0.05)


def test_moving_a_surface_moves_its_points_and_scales_its_area():
    surface = cylinder((0, 0, 1)).surface()
    linear, shift = 0.5 * Rotation.from_rotvec([0.3, -1, 2]).as_matrix(), np.array([1.0, 2, 3])
    moved = surface.moved(linear[None], shift[None])
    expected = linear @ surface.points(0.3, 0.8) + shift[:, None]
    np.testing.assert_allclose(moved.points(0.3, 0.8), expected, atol=1e-4)
    np.testing.assert_allclose(moved.area_mm2, surface.area_mm2 / 4, rtol=1e-5)


def test_unused_internodes_add_no_surface():
    directions = np.tile([0.0, 0, 1], (2, 3, 1))
    lengths = np.array([[30.0, 0, 0], [0, 0, 0]])
    surface = Axes(np.zeros((2, 3)), directions, lengths, np.full((2, 4), 2.0)).surface()
    assert set(surface.part) == {0}
    assert surface.area_mm2.sum() == pytest.approx(2 * np.pi * 2 * 30 + np.pi * 4, rel=0.04)
