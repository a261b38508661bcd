from functools import cache

import pytest

from phenojax.core.classes import BACKGROUND
from phenojax.simulation import simulate_plant


@pytest.fixture(scope="session")
def plant_of():
    """The points of a simulated plant without outliers: z up, stem base on the origin, in mm."""

    @cache
    def plant_of(crop, stage, seed=1, points=12_000):
        cloud = simulate_plant(crop, seed, stage=stage, points=points).cloud
        return cloud.points[cloud.classes != BACKGROUND]

    return plant_of


@pytest.fixture(scope="session")
def cotton(plant_of):
    return plant_of("cotton", "boll", points=20_000)
