import numpy as np
import pytest
from scipy.spatial.distance import cdist

from phenojax.geometry import farthest

CLOUD = np.random.default_rng(0).random((6000, 3)) * [1, 2, 0.1]
CLOUDS = {
    "scattered": (CLOUD, 1500),
    "on a grid": (np.round(CLOUD * 40), 1500),
    "fewer places than picks": (np.round(CLOUD * 4), 300),
    "far outliers": (np.r_[CLOUD, 1e4 * CLOUD[:200]], 600),
    "one place": (np.ones((700, 3)), 50),
    "all of a few": (CLOUD[:40], 40),
    "two": (CLOUD[:2], 2),
}


@pytest.mark.parametrize("name", CLOUDS)
def test_each_pick_of_numpy_is_the_farthest(name, monkeypatch):
    monkeypatch.setattr(farthest, "fpsample", None)
    points, count = CLOUDS[name]
    order = farthest.farthest_order(points, count, start=5)
    gaps = np.minimum.accumulate(cdist(points[order[:-1]], points))
    np.testing.assert_allclose(gaps[np.arange(count - 1), order[1:]], gaps.max(1), rtol=1e-4)


@pytest.mark.parametrize("start", [0, 1234])
@pytest.mark.parametrize("name", CLOUDS)
def test_numpy_picks_what_fpsample_picks(name, start, monkeypatch):
    pytest.importorskip("fpsample", reason="needs fpsample, which has no wheel for Python 3.13")
    expected = farthest.farthest_order(*CLOUDS[name], start)
    monkeypatch.setattr(farthest, "fpsample", None)
    np.testing.assert_array_equal(farthest.farthest_order(*CLOUDS[name], start), expected)
