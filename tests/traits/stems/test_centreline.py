import numpy as np
from scipy.ndimage import percentile_filter

from phenojax.traits.stems.centreline import running_percentile


def test_long_profiles_match_scipy_and_short_ones_use_only_their_own_values():
    values = np.random.default_rng(0).random(60) + 1
    expected = percentile_filter(values, 30, 21, mode="mirror")
    np.testing.assert_array_equal(running_percentile(values, 30, 21), expected)
    short = values[:10]
    assert (
        running_percentile(short, 30, 21)[0] == np.sort([*short, *short[1:], short[8], short[8]])[6]
    )
