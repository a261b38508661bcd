"""The pot, its soil, a stake and the table: everything that is labelled background."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float

from phenojax.core.classes import BACKGROUND
from phenojax.simulation.axes import Axes
from phenojax.simulation.directions import UP, bearing, unit
from phenojax.simulation.draws import SmoothField
from phenojax.simulation.placement import Leeway
from phenojax.simulation.plant import GrownPlant
from phenojax.simulation.surface import Surface

_AROUND = np.linspace(0, 2 * np.pi, 49)
_TO_SQUARE_EDGE = np.maximum(abs(np.cos(_AROUND)), abs(np.sin(_AROUND)))
_STAKE_LEEWAY = Leeway(attempts=10, turn=0.03, shrink=0.93)
_USUAL_HEIGHT_MM = 600.0  # of a plant whose unit is not known

_Grid = Float[np.ndarray, "1 rows columns 3"]


@dataclass(frozen=True)
class _Pot:
    """In millimetres. The stem meets the soil at the origin."""

    radius: float  # of the rim, outside
    depth: float  # below the soil
    rim: float  # above the soil
    foot: float  # its radius
    lip: float  # its width
    centre: Float[np.ndarray, "3"]
    is_square: bool

    @classmethod
    def draw(cls, rng: np.random.Generator, height_mm: float, is_square: bool = False) -> _Pot:
        radius = float(np.clip(height_mm * rng.uniform(0.14, 0.28), 40, 170))
        depth = radius * rng.uniform(1.2, 2)
        rim = min(radius * rng.uniform(0.04, 0.2), height_mm / 6)
        foot, lip = radius * rng.uniform(0.65, 0.92), radius * rng.uniform(0.02, 0.07)
        centre = np.append(rng.normal(0, radius / 12, 2).clip(-radius / 4, radius / 4), 0)
        return cls(radius, depth, rim, foot, lip, centre, is_square)

    @property
    def inner(self) -> float:
        return self.radius - self.lip

    def side(self) -> _Grid:
        # Profiles run so that the normals face the air: up the outside, then inwards.
        inner, under_lip = self.inner, self.rim - 2 * self.lip
        outside = [(self.foot, -self.depth), (inner, under_lip), (self.radius, under_lip)]
        return self._lathed([*outside, (self.radius, self.rim), (inner, self.rim), (inner, -3)])

    def soil(self, rng: np.random.Generator) -> _Grid:
        soil = self._lathed([(ring, 0) for ring in np.linspace(self.inner, 0, 16)])
        clods = SmoothField(rng, self.radius / 3)(soil.reshape(-1, 3).T).reshape(soil.shape[:-1])
        # The soil is level around the stem, so that the stem's base is where it meets the soil.
        away = np.minimum(np.linalg.norm(soil[..., :2], axis=-1) / 30, 1) ** 2
        soil[..., 2] = away * rng.uniform(0.3, 2) * (clods - 1)
        return soil

    def table(self, reach_in_diameters: float) -> _Grid:
        """A square top. Its reach is from the pot's centre to an edge."""
        rings = np.linspace(2 * self.radius, self.foot, 6)
        table = self._lathed([(ring, -self.depth) for ring in rings])
        stretch = reach_in_diameters / (1 if self.is_square else _TO_SQUARE_EDGE)
        reach = 1 + (stretch - 1) * np.linspace(1, 0, 6)[:, None]
        table[..., :2] = self.centre[:2] + (table[..., :2] - self.centre[:2]) * reach[..., None]
        return table

    def stake(
        self, rng: np.random.Generator, height_mm: float
    ) -> tuple[Surface, Float[np.ndarray, "1 3"]]:
        """And where it enters the soil."""
        start = bearing(rng.uniform(0, 2 * np.pi, 1)) * self.inner * rng.uniform(0.3, 0.65)
        heading = unit(UP + rng.normal(0, 0.03, (1, 1, 3)))
        length = np.array([[height_mm * rng.uniform(0.5, 1.0)]])
        stake = Axes(start, heading, length, np.full((1, 2), rng.uniform(2, 5)))
        return stake.surface(BACKGROUND), start

    def surface(self, grid: _Grid) -> Surface:
        return Surface.from_grid(grid, np.full((1, 1, 1), self.radius), BACKGROUND)

    def _lathed(self, profile: list[tuple[float, float]]) -> _Grid:
        radius, height = np.array(profile).T[..., None, None]
        around = bearing(_AROUND) / (_TO_SQUARE_EDGE[:, None] if self.is_square else 1)
        return (self.centre + radius * around + height * UP)[None]


def add_pot(plant: GrownPlant, rng: np.random.Generator, grown: GrownPlant) -> float:
    """Pots the plant, often on a table and sometimes by a stake; returns the rim's diameter.

    The pot is sized for `grown`, so that a plant can keep it through a season.
    """
    height_mm = float(grown.main_stem.lengths_mm.sum())
    pot = _Pot.draw(rng, height_mm)
    pieces = [pot.side(), pot.soil(rng)]
    if rng.random() < 0.6:
        pieces.append(pot.table(rng.uniform(0.7, 1.4)))
    if rng.random() < 0.3:
        plant.add(*pot.stake(rng, height_mm), 10.0, _STAKE_LEEWAY)
    plant.add_fixed(Surface.join([pot.surface(grid) for grid in pieces]))
    return 2 * pot.radius


@dataclass(frozen=True)
class PottedPoints:
    """In the plant's own unit, with z up and the stem base on the origin."""

    points: Float[np.ndarray, "points 3"]
    is_plant: Bool[np.ndarray, " points"]
    pot_diameter: float


def in_pot(
    plant: Float[np.ndarray, "plant 3"],
    seed: int,
    *,
    table: bool = True,
    square: bool = False,
    stake: bool = False,
    wall: bool = False,
    handles: bool = False,
    seen: float = 1.0,
    outlier_share: float = 0.02,
) -> PottedPoints:
    """Stands a plant that is already scanned, with z up, in the simulator's pot.

    `seen` is the share of the pot's side that is in the scan. Density and noise are drawn too.
    """
    rng = np.random.default_rng(seed)
    lowest, height = plant[:, 2].min(), np.ptp(plant[:, 2])
    base = plant[plant[:, 2] < lowest + 0.01 * height].mean(axis=0)
    plant, mm_per_unit = plant - [base[0], base[1], lowest], _USUAL_HEIGHT_MM / height
    pot = _Pot.draw(rng, _USUAL_HEIGHT_MM, square)
    count = int(max(len(plant), 20_000) * rng.uniform(0.3, 1))

    side = pot.surface(pot.side()).sample(rng, count).xyz.T
    props = [
        side[np.abs(np.arctan2(side[:, 1], side[:, 0])) <= seen * np.pi],
        pot.surface(pot.soil(rng)).sample(rng, count // 4).xyz.T,
    ]
    half = pot.radius * rng.uniform(2, 5)  # of the table's width, and of the wall's
    if table:
        props.append(pot.surface(pot.table(half / (2 * pot.radius))).sample(rng, count).xyz.T)
    if stake:
        props.append(pot.stake(rng, _USUAL_HEIGHT_MM)[0].sample(rng, count // 8).xyz.T)
    if wall:
        back = max(half, plant[:, 1].max() * mm_per_unit + 0.1 * _USUAL_HEIGHT_MM)
        corners = [-half, back, -pot.depth], [half, back, _USUAL_HEIGHT_MM]
        props.append(rng.uniform(*corners, (count, 3)))
    for sign in (1, -1) if handles else ():
        reach, width = pot.radius * rng.uniform(1.3, 1.8), pot.radius * rng.uniform(0.15, 0.4)
        flap = rng.uniform([pot.radius, -width, pot.rim], [reach, width, pot.rim], (count // 20, 3))
        props.append(pot.centre + flap * [sign, 1, 1])

    others = np.concatenate(props, dtype=float) / mm_per_unit
    others += rng.normal(0, rng.uniform(0.0003, 0.0015) * height, others.shape)
    points = np.concatenate([plant, others])
    outliers = rng.uniform(points.min(0), points.max(0), (int(outlier_share * len(points)), 3))
    points = np.concatenate([points, outliers])
    return PottedPoints(points, np.arange(len(points)) < len(plant), 2 * pot.radius / mm_per_unit)
