"""The pot, its soil, a stake and the table: everything that is labelled background."""

from __future__ import annotations

import numpy as np
from jaxtyping import Float

from phenojax.core.classes import BACKGROUND
from phenojax.simulation.axes import Axes
from phenojax.simulation.directions import UP, bearing, unit
from phenojax.simulation.draws import SmoothField
from phenojax.simulation.placement import Leeway
from phenojax.simulation.plant import Plant
from phenojax.simulation.surface import Surface

_AROUND = np.linspace(0, 2 * np.pi, 49)
_STAKE_LEEWAY = Leeway(attempts=10, turn=0.03, shrink=0.93)


def add_pot(plant: Plant, rng: np.random.Generator, grown: Plant) -> float:
    """Pots the plant, often on a table and sometimes by a stake; returns the rim's diameter.

    The pot is sized for `grown`, so that a plant can keep it through a season.
    """
    height_mm = float(grown.main_stem.lengths_mm.sum())
    radius = float(np.clip(height_mm * rng.uniform(0.14, 0.28), 40, 170))
    depth, rim = radius * rng.uniform(1.2, 2), min(radius * rng.uniform(0.04, 0.2), height_mm / 6)
    foot, lip = radius * rng.uniform(0.65, 0.92), radius * rng.uniform(0.02, 0.07)
    inner = radius - lip
    centre = np.append(rng.normal(0, radius / 12, 2).clip(-radius / 4, radius / 4), 0)
    # Profiles run so that the normals face the air: up the outside, then inwards.
    wall = [(foot, -depth), (inner, rim - 2 * lip), (radius, rim - 2 * lip), (radius, rim)]
    pieces = [_lathed([*wall, (inner, rim), (inner, -3)], centre)]

    soil = _lathed([(ring, 0) for ring in np.linspace(inner, 0, 16)], centre)
    clods = SmoothField(rng, radius / 3)(soil.reshape(-1, 3).T).reshape(soil.shape[:-1])
    # The soil is level around the stem, so that the stem's base is where it meets the soil.
    away = np.minimum(np.linalg.norm(soil[..., :2], axis=-1) / 30, 1) ** 2
    soil[..., 2] = away * rng.uniform(0.3, 2) * (clods - 1)
    pieces.append(soil)
    if rng.random() < 0.6:
        table = _lathed([(ring, -depth) for ring in np.linspace(2 * radius, foot, 6)], centre)
        stretch = rng.uniform(0.7, 1.4) / np.maximum(abs(np.cos(_AROUND)), abs(np.sin(_AROUND)))
        reach = 1 + (stretch - 1) * np.linspace(1, 0, 6)[:, None]
        table[..., :2] = centre[:2] + (table[..., :2] - centre[:2]) * reach[..., None]
        pieces.append(table)
    if rng.random() < 0.3:
        start = bearing(rng.uniform(0, 2 * np.pi, 1)) * inner * rng.uniform(0.3, 0.65)
        heading = unit(UP + rng.normal(0, 0.03, (1, 1, 3)))
        length = np.array([[height_mm * rng.uniform(0.5, 1.0)]])
        stake = Axes(start, heading, length, np.full((1, 2), rng.uniform(2, 5)))
        plant.add(stake.surface(BACKGROUND), start, 10.0, _STAKE_LEEWAY)
    solid = np.full((1, 1, 1), radius)
    plant.add_fixed(Surface.join([Surface.from_grid(grid, solid, BACKGROUND) for grid in pieces]))
    return 2 * radius


def _lathed(
    profile: list[tuple[float, float]], centre: Float[np.ndarray, "3"]
) -> Float[np.ndarray, "1 rings columns 3"]:
    radius, height = np.array(profile).T[..., None, None]
    return (centre + radius * bearing(_AROUND) + height * UP)[None]
