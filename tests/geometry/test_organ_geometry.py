import numpy as np
import pytest

from phenojax.geometry.bsplines import basis, smooth
from phenojax.geometry.outliers import body_mask
from phenojax.geometry.polylines import Spine
from phenojax.geometry.voxels import subsample


def test_splines_sum_to_one_and_fit_a_cubic():
    t = np.linspace(0, 1, 257)
    assert basis(t, 9).sum(axis=0) == pytest.approx(1, abs=1e-6)
    assert smooth(t, t**3, 6, 0.0) @ basis(t, 6) == pytest.approx(t**3, abs=1e-3)


def test_a_spine_straightens_an_arc_and_bends_it_back():
    turn = np.linspace(0, 2, 200)
    circle = np.column_stack([np.cos(turn), np.sin(turn), 0 * turn])
    spine = Spine.through(10 * circle, np.array([0.0, 0, 1]))
    points = 9 * circle[5:-5] + [0, 0, 2]
    local = spine.straighten(points)
    assert (
        pytest.approx(np.column_stack([10 * turn, 1 + 0 * turn, 2 + 0 * turn])[5:-5], abs=1e-3)
        == local.T
    )
    assert spine.bend(local) == pytest.approx(points, abs=1e-3)


def test_a_body_keeps_its_large_pieces_but_no_outliers():
    rng = np.random.default_rng(0)
    half = rng.uniform(0, 1, (1000, 3)) * [20, 10, 0]
    points = np.vstack([half, half + np.array([30, 0, 0]), rng.normal(0, 1e4, (5, 3))])
    assert list(body_mask(points, 0.1)) == [True] * 2000 + [False] * 5


def test_a_subsample_ignores_order():
    points = np.random.default_rng(1).normal(size=(10_000, 3))
    picked = subsample(points, 1000)
    assert 900 < picked.sum() < 1100
    assert np.array_equal(subsample(points[::-1], 1000), picked[::-1])
