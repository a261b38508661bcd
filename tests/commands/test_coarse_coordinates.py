import numpy as np
import pytest

import phenojax
from phenojax import io
from toy_plants import toy_plant


@pytest.mark.parametrize("up", ["z", "auto"])
def test_measure_judges_rounding_against_the_labelled_plant(tmp_path, up):
    plant = toy_plant(0)
    height = np.ptp(plant.points[:, 2])
    floor = np.random.default_rng(0).uniform(-5, 5, (3000, 3)) * [height, height, 0]
    points, classes = np.vstack([plant.points, floor]), np.append(plant.classes, [7] * len(floor))
    for name, step in {"coarse": height / 60, "fine": height / 600}.items():
        io.write_ply(tmp_path / "in" / f"{name}.ply", io.Cloud((points / step).round(), classes))
    plants = phenojax.measure(tmp_path / "in", tmp_path / "out", up=up).plants
    assert ["coarse_coordinates" in row["flags"] for row in plants] == [True, False]
