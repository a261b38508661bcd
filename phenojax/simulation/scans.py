"""Simulated scans with their truth: one plant, or one cotton plant through a season."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial.transform import Rotation

from phenojax.core.cloud import Cloud
from phenojax.core.errors import InputError
from phenojax.simulation import cotton, soybean
from phenojax.simulation.bare_stems import grow_bare_stem
from phenojax.simulation.directions import UP
from phenojax.simulation.field_cotton import grow_field_cotton
from phenojax.simulation.grasses import MAIZE, SORGHUM, grow_grass
from phenojax.simulation.plant import GrownPlant, Row
from phenojax.simulation.props import add_pot
from phenojax.simulation.scanners import check_scanner, draw_scanner
from phenojax.simulation.scanning import scan
from phenojax.simulation.seedlings import HERB, TOBACCO, TOMATO, grow_seedling
from phenojax.simulation.truth import organ_truth, plant_truth, series_truth
from phenojax.structure.graph import PlantGraph

DEFAULT_POINTS = 20_000
DEFAULT_DATES = 10
POSES = ("upright", "random")

_MOST_POINTS = 20_000_000


class _Species(NamedTuple):
    """The shares are of the plants for which no stage or scanner is asked for."""

    grow: Callable[[np.random.Generator, str], GrownPlant]
    stage_shares: Mapping[str, float]
    scanner_shares: Mapping[str, float] = {"photogrammetry": 0.72, "nerf": 0.16, "lidar": 0.12}


_YOUNG, _INDOORS = (
    {"seedling": 0.5, "vegetative": 0.5},
    {"laser": 0.5, "photogrammetry": 0.4, "nerf": 0.1},
)
_SPECIES = {
    "soybean": _Species(soybean.grow_soybean, {k: v.weight for k, v in soybean.STAGES.items()}),
    "cotton": _Species(cotton.grow_cotton, cotton.STAGE_WEIGHTS),
    "field_cotton": _Species(
        grow_field_cotton,
        {"defoliated": 1},
        {"field_lidar": 0.6, "lidar": 0.2, "nerf": 0.1, "photogrammetry": 0.1},
    ),
    "soybean_stem": _Species(grow_bare_stem, {"mature": 1}, {"field_lidar": 0.8, "lidar": 0.2}),
    "maize": _Species(partial(grow_grass, MAIZE), _YOUNG, _INDOORS),
    "sorghum": _Species(partial(grow_grass, SORGHUM), _YOUNG, _INDOORS),
    "tomato": _Species(partial(grow_seedling, TOMATO), {"seedling": 1}, {"laser": 1}),
    "tobacco": _Species(partial(grow_seedling, TOBACCO), {"seedling": 1}, {"laser": 1}),
    "herb": _Species(partial(grow_seedling, HERB), {"vegetative": 1}, _INDOORS),
}
STAGES = {crop: tuple(species.stage_shares) for crop, species in _SPECIES.items()}

Seed = int | Sequence[int]


@dataclass(frozen=True)
class SimulatedScan:
    """A labelled cloud and the truth about it. A truth that does not apply is None."""

    cloud: Cloud
    up: Float[np.ndarray, "3"]
    mm_per_unit: float
    stem_base: Float[np.ndarray, "3"]  # in the cloud's frame
    stage: str
    period: int | None
    scanner: str
    plant_truth: Row
    organ_truth: list[Row]
    graph: PlantGraph  # in the cloud's frame
    point_axes: Int[np.ndarray, " points"]  # the axis of the graph that each point shows, or -1


@dataclass(frozen=True)
class SimulatedSeason:
    scans: list[SimulatedScan]
    days: list[int]  # after emergence
    series_truth: Row


@dataclass(frozen=True)
class Capture:
    """How a plant is scanned and stored; checked when it is made."""

    points: int
    scanner: str | None
    scanner_settings: Mapping[str, float]
    pot: bool
    pose: str
    mm_per_unit: float

    def __post_init__(self) -> None:
        check_count("points", self.points, 1, _MOST_POINTS)
        check_scanner(self.scanner, self.scanner_settings)
        if self.pose not in POSES:
            raise InputError(f"unknown pose {self.pose!r}; choose from {', '.join(POSES)}")
        if not isinstance(self.mm_per_unit, Real) or not 0 < self.mm_per_unit < np.inf:
            raise InputError(f"mm_per_unit must be a positive number, not {self.mm_per_unit!r}")


def simulate_plant(
    crop: str,
    seed: Seed,
    *,
    stage: str | None = None,
    points: int = DEFAULT_POINTS,
    scanner: str | None = None,
    pot: bool = False,
    pose: str = "upright",
    mm_per_unit: float = 1.0,
    scanner_settings: Mapping[str, float] | None = None,
) -> SimulatedScan:
    """One scan of one plant, which depends only on the crop, the seed and the stage.

    A stage or scanner of None is drawn at random. `scanner_settings` replace fields of the drawn
    `Scanner`, such as `noise_mm`. An upright plant has its stem base on the origin and z up.
    """
    check_stage(crop, stage)
    capture = Capture(points, scanner, scanner_settings or {}, pot, pose, mm_per_unit)
    choosing, growing, potting, scanning = np.random.default_rng(seed_numbers(seed)).spawn(4)
    grow, *shares = _SPECIES[crop]
    drawn_stage, drawn_scanner = (_choose(choosing, each) for each in shares)
    stage = stage or drawn_stage
    plant = grow(growing, stage)
    return _captured(plant, plant, stage, scanner or drawn_scanner, capture, potting, scanning)


def simulate_season(
    seed: Seed,
    *,
    dates: int = DEFAULT_DATES,
    shedding_percent: float | None = None,
    points: int = DEFAULT_POINTS,
    scanner: str | None = None,
    pot: bool = False,
    pose: str = "upright",
    mm_per_unit: float = 1.0,
    scanner_settings: Mapping[str, float] | None = None,
) -> SimulatedSeason:
    """One cotton plant on evenly spaced dates, from before its first bud until only bolls remain.

    It sheds `shedding_percent` of all the buds that it forms, to the nearest bud; None draws it.
    A fruit that finds no room is lost too, and `series_truth` counts it.
    """
    check_season(dates, shedding_percent)
    capture = Capture(points, scanner, scanner_settings or {}, pot, pose, mm_per_unit)
    choosing, growing, scanning = np.random.default_rng(seed_numbers(seed)).spawn(3)
    pot_seed = choosing.integers(2**63)
    scanner = scanner or _choose(choosing, _SPECIES["cotton"].scanner_shares)
    life = cotton.draw_life(growing, shedding_percent)
    days = np.linspace(life.first_bud_day - 7, life.last_boll_day + 1, dates).astype(int).tolist()
    plants = [cotton.cotton_on(life, day) for day in days]
    scans = []
    for plant in plants:
        stage = STAGES["cotton"][plant.traits["growth_period"] - 1]
        potting = np.random.default_rng(pot_seed)
        scans.append(_captured(plant, plants[-1], stage, scanner, capture, potting, scanning))
    truth = series_truth([each.plant_truth for each in scans], life.buds_formed)
    return SimulatedSeason(scans, days, truth)


def check_stage(crop: str, stage: str | None) -> None:
    if crop not in STAGES:
        raise InputError(f"unknown crop {crop!r}; choose from {', '.join(STAGES)}")
    if stage is not None and stage not in STAGES[crop]:
        raise InputError(f"unknown {crop} stage {stage!r}; choose from {', '.join(STAGES[crop])}")


def check_season(dates: int, shedding_percent: float | None) -> None:
    check_count("dates", dates, 2, 50)
    if shedding_percent is not None and not (
        isinstance(shedding_percent, Real) and 0 <= shedding_percent < 100
    ):
        raise InputError(f"shedding_percent must be from 0 to below 100, not {shedding_percent!r}")


def check_count(name: str, value: object, least: int, most: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")


def seed_numbers(seed: Seed) -> list[int]:
    numbers = list(seed) if isinstance(seed, Sequence | np.ndarray) else [seed]
    if not numbers or not all(isinstance(each, Integral) and int(each) >= 0 for each in numbers):
        raise InputError(f"seed must be one or more whole numbers from 0 up, not {seed!r}")
    return [int(each) for each in numbers]


def _choose(rng: np.random.Generator, weights: Mapping[str, float]) -> str:
    return str(rng.choice(list(weights), p=list(weights.values())))


def _captured(
    plant: GrownPlant,
    grown: GrownPlant,
    stage: str,
    scanner_name: str,
    capture: Capture,
    potting: np.random.Generator,
    scanning: np.random.Generator,
) -> SimulatedScan:
    organs = organ_truth(plant)
    traits = plant_truth(plant, organs)
    size_mm = max(traits["plant_height_mm"], traits["canopy_width_mm"])
    if capture.pot:
        traits["pot_diameter_mm"] = add_pot(plant, potting, grown)
    posing, sensing = scanning.spawn(2)
    scanner = draw_scanner(sensing, scanner_name, size_mm, capture.scanner_settings)
    cloud, patch = scan(
        sensing, plant.surface, plant.patch_instances, scanner, capture.points, size_mm
    )

    rotation, base = np.eye(3), np.zeros(3)
    if capture.pose == "random":
        rotation = Rotation.from_quat(posing.normal(size=4)).as_matrix()
        base = posing.normal(0, size_mm, 3) / capture.mm_per_unit
    to_file = rotation.T / capture.mm_per_unit
    assert cloud.instances is not None
    point_counts = np.bincount(cloud.instances, minlength=len(plant.organs) + 1)
    for organ in organs:
        place = np.array([organ[axis] for axis in "xyz"]) @ to_file + base
        organ.update(zip("xyz", place.tolist(), strict=True))
        if organ["instance"]:
            organ["point_count"] = int(point_counts[organ["instance"]])
    return SimulatedScan(
        cloud=replace(cloud, points=cloud.points @ to_file + base),
        up=rotation @ UP,
        mm_per_unit=float(capture.mm_per_unit),
        stem_base=base,
        stage=stage,
        period=traits["growth_period"],
        scanner=scanner_name,
        plant_truth=traits,
        organ_truth=organs,
        graph=plant.structure.graph().moved(to_file, base),
        point_axes=np.where(patch < 0, -1, plant.patch_axes[patch]),
    )
