import numpy as np

from phenojax.traits.stems.centreline import Centreline
from phenojax.traits.stems.nodes import _collar


def test_a_collar_is_found_in_its_place_when_the_first_section_is_short():
    heights = np.array([0, 0.5, *range(2, 100)])
    stem = Centreline(np.outer(heights, [0, 0, 1]), np.full(len(heights), 3.0))
    turn, rise = np.random.default_rng(0).uniform(0, [[2 * np.pi], [99]], (2, 20_000))
    radius = np.where((abs(rise - 73) < 2) & (turn < 2), 5.0, 3.0)
    collar = _collar(stem, np.c_[radius * np.cos(turn), radius * np.sin(turn), rise], 3.0)
    assert abs(np.average(heights, weights=collar) - 70) < 1.5
