import numpy as np
import pytest

from phenojax.traits.stems.skeleton import skeletonize


def test_a_fork_and_a_loose_piece():
    strokes = [((0, 0, 0), (0, 0, 40)), ((0, 0, 20), (15, 0, 35)), ((0, 0, 50), (0, 0, 70))]
    points = np.vstack([np.linspace(start, stop, 80) for start, stop in strokes])
    skeleton = skeletonize(points, link=1.0, step=2.0)
    assert len(np.unique(skeleton.fragment)) == 2
    assert len(skeleton.edges) == len(skeleton.centres) - 2
    ends = np.flatnonzero(skeleton.is_end)
    ends = ends[np.argsort(skeleton.centres[ends, 2])]
    assert skeleton.centres[ends, 2] == pytest.approx([0, 35, 40, 50, 70], abs=1.1)
    assert skeleton.headings[ends, 2] == pytest.approx([-1, np.sqrt(0.5), 1, -1, 1])
