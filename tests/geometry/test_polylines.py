import numpy as np
import pytest

from phenojax.geometry import polylines

CORNER = np.array([[0.0, 0, 0], [4, 0, 0], [4, 3, 0]])


def test_distances_along_a_corner():
    assert polylines.arc_lengths(CORNER).tolist() == [0, 4, 7]
    assert polylines.points_at(CORNER, np.array([-1, 5, 9])).tolist() == [
        [0, 0, 0],
        [4, 1, 0],
        [4, 3, 0],
    ]
    assert polylines.arc_lengths(polylines.resample(CORNER, 1)) == pytest.approx(range(8))


def test_projection_gives_the_place_and_the_offset():
    points = np.array([[1.3, 0, 2], [5, 2.4, 0], [-2, 0, 0]])
    along, offset = polylines.project(polylines.resample(CORNER, 1), points)
    assert along == pytest.approx([1.3, 6.4, 0])
    assert offset == pytest.approx(np.array([[0, 0, 2], [1, 0, 0], [-2, 0, 0]]))


def test_a_fitted_line_points_from_first_to_last():
    points = np.outer(range(5), [0.0, -0.6, 0.8])
    assert polylines.fit_line(points)[1] == pytest.approx([0, -0.6, 0.8])
    assert polylines.fit_line(points[::-1])[1] == pytest.approx([0, 0.6, -0.8])


def test_cross_sections_complete_a_basis():
    directions = polylines.unit(np.random.default_rng(0).normal(size=(20, 3)))
    bases = np.concatenate([polylines.cross_sections(directions), directions[:, None]], axis=1)
    assert np.allclose(bases @ bases.transpose(0, 2, 1), np.eye(3))
