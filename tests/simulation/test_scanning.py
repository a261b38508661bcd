"""Each flaw of the scanner, on a shape where its size can be read off."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from phenojax.core.classes import BACKGROUND, LEAF
from phenojax.core.errors import InputError
from phenojax.simulation.axes import Axes
from phenojax.simulation.scanners import Scanner
from phenojax.simulation.scanning import scan
from phenojax.simulation.surface import Surface

FROM_ABOVE = {"views": 3, "lowest_view_deg": 89, "highest_view_deg": 90}


def sheets(*heights, side=100.0):
    x, y = np.meshgrid(np.linspace(-0.5, 0.5, 11), np.linspace(0.5, -0.5, 11), indexing="ij")
    grid = np.array([np.stack([x * side, y * side, 0 * x + z], axis=-1) for z in heights])
    inset = (0.5 - np.maximum(abs(x), abs(y))) * side
    return Surface.from_grid(grid, inset[None], LEAF, is_sheet=True)


def rod(radius):
    up = np.array([[[0.0, 0, 1]]])
    axes = Axes(np.zeros((1, 3)), up, np.array([[100.0]]), np.full((1, 2), radius), swelling=1e-6)
    return axes.surface()


def scanned(surface, count=5000, **settings):
    rng = np.random.default_rng(0)
    return scan(rng, surface, surface.part + 1, Scanner(**settings), count, size_mm=100.0)[0]


def test_only_what_is_in_view_is_recorded():
    stack = sheets(0, 30)
    assert np.mean(scanned(stack, **FROM_ABOVE).instances == 1) < 0.03
    assert np.mean(scanned(stack, lowest_view_deg=-70).instances == 1) > 0.45


def test_one_viewpoint_sees_half_of_a_rod():
    points = scanned(rod(5), views=1, lowest_view_deg=0, highest_view_deg=0).points
    assert np.linalg.norm(points[:, :2].mean(axis=0)) == pytest.approx(2 * 5 / np.pi, rel=0.05)


def test_noise_has_the_given_spread():
    assert scanned(sheets(0), noise_mm=0.15).points[:, 2].std() == pytest.approx(0.15, rel=0.05)


def test_a_leaf_becomes_a_shell_with_a_bulging_underside():
    points = scanned(sheets(0), shell_mm=4).points
    middle = points[np.abs(points[:, :2]).max(axis=1) < 45, 2]
    np.testing.assert_allclose(np.abs(middle), 2, atol=1e-3)
    assert middle.min() < 0 < middle.max()
    height = scanned(sheets(0), shell_mm=4, pillow=0.3).points[:, 2]
    assert height.max() == pytest.approx(2, abs=1e-3) and height.min() < -3


@pytest.mark.parametrize(("radius", "seen"), [(0.5, 1.5), (4.0, 4.0)])
def test_only_thin_stalks_are_thickened(radius, seen):
    points = scanned(rod(radius), thinnest_mm=3).points
    np.testing.assert_allclose(np.hypot(*points[points[:, 2] < 99, :2].T), seen, atol=0.01)


def test_holes_take_their_share_of_a_surface():
    probes = scanned(sheets(0), 2000).points
    distance = KDTree(scanned(sheets(0), 60_000, hole_share=0.3).points).query(probes)[0]
    assert 0.08 < np.mean(distance > 0.6) < 0.3


def test_gaps_break_thin_stalks_only():
    def longest_gap(radius):
        return np.diff(np.sort(scanned(rod(radius), gap_share=0.4).points[:, 2])).max()

    assert longest_gap(3.0) < 0.5 < longest_gap(0.3)


def test_webs_bridge_narrow_gaps_only():
    def between(gap):
        height = scanned(sheets(0, gap), web_mm=8, web_share=0.1).points[:, 2]
        return np.mean((height > 0.2 * gap) & (height < 0.8 * gap))

    assert between(4) == pytest.approx(0.06, abs=0.015)
    assert between(20) == 0


def test_floaters_are_background():
    cloud = scanned(sheets(0), floater_share=0.02)
    stray = cloud.classes == BACKGROUND
    assert stray.sum() == 100 and not cloud.instances[stray].any()
    np.testing.assert_array_equal(np.abs(cloud.points[:, 2]) > 0, stray)


def test_a_scanner_that_sees_nothing_is_refused():
    with pytest.raises(InputError, match="almost nothing"):
        scanned(sheets(0), views=1, lowest_view_deg=0, highest_view_deg=0)
