import numpy as np
import pytest

from phenojax.geometry.circles import pratt_circle, robust_circles


def arc(degrees, radius=2.5, centre=(0, 0), count=400):
    angle = np.radians(np.linspace(0, degrees, count))
    return centre + radius * np.column_stack([np.cos(angle), np.sin(angle)])


@pytest.mark.parametrize("degrees", [40, 180, 359])
def test_pratt_is_exact_without_noise_far_from_the_origin(degrees):
    points = arc(degrees, centre=(1e5, -3e4))
    circle = pratt_circle(points)
    assert circle.radius == pytest.approx(2.5, abs=1e-6)
    assert circle.centre == pytest.approx([1e5, -3e4], abs=1e-5)
    assert circle.arc_deg(points) == pytest.approx(degrees, abs=1.1)


@pytest.mark.parametrize(
    "points", [arc(90, count=2), np.ones((9, 2)), np.outer(range(9), [1.0, 2])]
)
def test_pratt_refuses_what_is_no_circle(points):
    assert pratt_circle(points) is None


def test_robust_fit_ignores_a_hidden_side_and_a_stalk():
    stalk = np.column_stack([np.linspace(3.5, 5, 80), np.zeros(80)])
    points = np.vstack([arc(180, centre=(0.3, -0.8)), arc(360, centre=(-0.4, 0)), stalk])
    group = np.repeat([0, 1], [400, 480])
    centres, radii, on_circle = robust_circles(points, group, np.full(3, 2.2))
    assert centres[:2] == pytest.approx(np.array([[0.3, -0.8], [-0.4, 0]]), abs=0.03)
    assert radii == pytest.approx([2.5, 2.5, 2.2], abs=0.03)
    assert on_circle == pytest.approx([1, 400 / 480, 0])
