import numpy as np
import pytest
from scipy.spatial.distance import cdist

from phenojax.geometry.farthest import farthest_order

CLOUD = np.random.default_rng(0).random((6000, 3)) * [1, 2, 0.1]
CLOUDS = {
    "scattered": (CLOUD, 1500),
    "on a grid": (np.round(CLOUD * 40), 1500),
    "fewer places than picks": (np.round(CLOUD * 4), 300),
    "far outliers": (np.r_[CLOUD, 1e4 * CLOUD[:200]], 600),
    "one place": (np.ones((700, 3)), 50),
    "all of many": (CLOUD[:900], 900),
    "all of a few": (CLOUD[:40], 40),
    "two": (CLOUD[:2], 2),
}


@pytest.mark.parametrize("start", [0, 1234])
@pytest.mark.parametrize("name", CLOUDS)
def test_each_pick_is_the_farthest(name, start):
    points, count = CLOUDS[name]
    order = farthest_order(points, count, start)
    gaps = np.minimum.accumulate(cdist(points[order[:-1]], points))
    np.testing.assert_allclose(gaps[np.arange(count - 1), order[1:]], gaps.max(1), rtol=1e-4)


@pytest.mark.parametrize("name", ["scattered", "on a grid"])
def test_a_shorter_sample_is_the_start_of_a_longer_one(name):
    points, count = CLOUDS[name]
    np.testing.assert_array_equal(farthest_order(points, 700), farthest_order(points, count)[:700])
