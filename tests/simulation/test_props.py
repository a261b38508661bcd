import numpy as np
import pytest

from phenojax.simulation.props import in_pot


@pytest.mark.parametrize("square", [False, True])
def test_a_scanned_plant_gets_a_pot_of_the_stated_width_in_its_own_unit(square):
    stem = np.linspace([3, 4, 5], [3, 4, 5.5], 1000)
    potted = in_pot(stem, 0, table=False, square=square, outlier_share=0)
    np.testing.assert_allclose(potted.points[potted.is_plant], stem - stem[0], atol=1e-12)
    pot = potted.points[~potted.is_plant]
    diagonal = np.ptp(pot[:, 0] + pot[:, 1]) / np.sqrt(2)
    assert np.ptp(pot[:, :2], axis=0) == pytest.approx(potted.pot_diameter, rel=0.04)
    assert diagonal == pytest.approx(potted.pot_diameter * np.sqrt(1 + square), rel=0.04)
