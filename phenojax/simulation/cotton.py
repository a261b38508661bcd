"""Upland cotton at any age. One seed is one plant, whatever the day it is looked at."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float

from phenojax.core.classes import BOLL, BUD, FLOWER
from phenojax.simulation.axes import Axes, Nodes, shoots, stalks
from phenojax.simulation.blades import Posture, add_blades, lobed_outlines
from phenojax.simulation.cotton_fruit import BUD_DAYS, FLOWER_DAYS, add_fruit
from phenojax.simulation.directions import UP, azimuth_of, bearing, tilted, unit
from phenojax.simulation.draws import log_uniform, scatter
from phenojax.simulation.placement import Leeway
from phenojax.simulation.plant import GrownPlant
from phenojax.structure.graph import Kind

# Each stage's share of plants when none is asked for; bolls take up most of a season.
STAGE_WEIGHTS = {"seedling": 0.13, "bud": 0.14, "flower": 0.15, "boll": 0.48, "defoliated": 0.1}
PERIODS = {"seedling": 1, "bud": 2, "flower": 3, "boll": 4, "defoliated": 4}

_BRANCH_NODES = 5
_DAYS_PER_NODE = 3.0
_DAYS_PER_SITE = 6.0
_BOLL_DAY = BUD_DAYS + FLOWER_DAYS
_REMNANT_LEEWAY = Leeway(attempts=2, turn=0.4)


@dataclass(frozen=True)
class Life:
    """A plant's build and timetable, in days after emergence. Row 0 is the cotyledons' node."""

    seed: int
    vigour: float  # 0 for a compact plant of a dense stand, 1 for a sprawling one
    node_day: Float[np.ndarray, " nodes"]
    is_vegetative: Bool[np.ndarray, " nodes"]  # its branch repeats the main stem
    site_day: Float[np.ndarray, "nodes sites"]  # of the branch's nodes; infinite if it has none
    bud_day: Float[np.ndarray, "nodes sites"]  # infinite where no bud forms
    shed_day: Float[np.ndarray, "nodes sites"]  # infinite for a fruit that stays
    open_days: float  # the age of a fruit when its boll opens

    @property
    def first_bud_day(self) -> float:
        return float(self.bud_day.min())

    @property
    def last_boll_day(self) -> float:
        """From this day on there are only bolls, and none is shed."""
        return float(self.bud_day[np.isfinite(self.bud_day)].max()) + _BOLL_DAY + 6

    @property
    def buds_formed(self) -> int:
        return int(np.isfinite(self.bud_day).sum())


def draw_life(rng: np.random.Generator, shedding_percent: float | None = None) -> Life:
    vigour = rng.beta(0.7, 1.6)
    count = int(rng.uniform(12, 18) + 10 * vigour)
    rank = np.arange(count)
    node_day = np.where(rank > 0, 4 + _DAYS_PER_NODE * rank, -8.0)
    first_fruiting = int(rng.integers(4, 9 if count > 14 else 7))
    is_vegetative = (rank >= first_fruiting - 2) & (rank < first_fruiting)
    is_vegetative &= rng.random(count) < 0.1 + 0.7 * vigour
    sites = (1.5 + 3 * vigour) * np.interp(rank, [first_fruiting + 3, count], [1, 0.55])
    sites = np.clip(sites + rng.normal(0, 0.6, count), 1, 4).round()
    sites *= (rank >= first_fruiting) & (rank < count - 1)
    sites = np.where(is_vegetative, rng.integers(3, _BRANCH_NODES + 1, count), sites)
    step = np.arange(_BRANCH_NODES)
    site_day = node_day[:, None] + 7 + _DAYS_PER_SITE * step + 6 * is_vegetative[:, None]
    site_day = np.where(
        step < sites[:, None], site_day + rng.normal(0, 0.7, site_day.shape), np.inf
    )
    bud_day = np.where(is_vegetative[:, None] & (step < 2), np.inf, site_day)

    drawn_percent = rng.uniform(30, 75)
    percent = drawn_percent if shedding_percent is None else shedding_percent
    # Outer and upper sites go first. At least one fruit stays, so that every period comes.
    risk = 0.5 * step + rank[:, None] / count + rng.normal(0, 0.5, bud_day.shape)
    buds = np.isfinite(bud_day)
    shed = np.argsort(np.where(buds, -risk, np.inf), axis=None)
    shed = shed[: min(round(percent / 100 * buds.sum()), buds.sum() - 1)]
    shed_day = np.full(bud_day.shape, np.inf)
    shed_day.flat[shed] = (bud_day + rng.uniform(8, _BOLL_DAY + 5, bud_day.shape)).flat[shed]
    return Life(
        int(rng.integers(2**63)),
        vigour,
        node_day,
        is_vegetative,
        site_day,
        bud_day,
        shed_day,
        open_days=BUD_DAYS + rng.uniform(48, 65),
    )


def grow_cotton(rng: np.random.Generator, stage: str) -> GrownPlant:
    """A plant on a day of this stage. Shedding can delay a period, so the draw may be repeated."""
    while True:
        life = draw_life(rng)
        first = life.first_bud_day
        day = {
            "seedling": rng.uniform(4, first),
            "bud": first + rng.uniform(3, BUD_DAYS),
            "flower": first + BUD_DAYS + rng.uniform(0.5, FLOWER_DAYS),
            "boll": first + _BOLL_DAY + rng.triangular(0, 48, 68),
            "defoliated": life.last_boll_day + life.open_days - rng.uniform(25, 55),
        }[stage]
        plant = cotton_on(life, day, leafless=stage == "defoliated")
        if plant.traits["growth_period"] == PERIODS[stage]:
            return plant


def cotton_on(life: Life, day: float, *, leafless: bool = False) -> GrownPlant:
    """The plant on one day.

    Draws are made for every organ that the plant will ever have, so they do not depend on the
    day. Only placement does, and it has a generator of its own.
    """
    rng, placing = np.random.default_rng(life.seed).spawn(2)
    count = len(life.node_day)
    azimuth = rng.choice([-1, 1]) * np.radians(135) * np.arange(count) + rng.uniform(0, 2 * np.pi)
    azimuth += rng.normal(0, 0.25, count)
    leaf_mm = rng.uniform(70, 115) * (1 + 0.75 * life.vigour)
    cell_mm = leaf_mm * np.interp(day, [0, 50], [0.4, 1]) / 28
    plant = GrownPlant(placing, _main_stem(rng, life, day, azimuth), cell_mm)
    branches = _add_branches(plant, rng, life, day, azimuth)

    sites = Nodes.of(branches)
    on_plant = branches.lengths_mm > 0
    age_days = np.where(on_plant & (day < life.shed_day), day - life.bud_day, -1).clip(min=-1)
    rank, step = np.nonzero(np.isfinite(life.bud_day))
    fruiting = sites[rank * _BRANCH_NODES + step]
    add_fruit(plant, rng, fruiting, age_days[rank, step], life.open_days, rank + 1, step + 1)
    if not leafless:
        _add_leaves(plant, rng, life, day, azimuth, branches, leaf_mm)
    add_remnants(plant, rng, fruiting, (on_plant & (day >= life.shed_day))[rank, step])
    present = [plant.count(label) > 0 for label in (BUD, FLOWER, BOLL)]
    plant.traits["growth_period"] = int(max(1, *(np.array([2, 3, 4]) * present)))
    return plant


def _grown(age_days: Float[np.ndarray, "*organs"], days: float) -> Float[np.ndarray, "*organs"]:
    """Share of its final size that an organ has reached; 0 before it appears."""
    return np.where(age_days < 0, 0, np.interp(age_days, [0, 0.6 * days, days], [0.12, 0.8, 1]))


def _main_stem(
    rng: np.random.Generator, life: Life, day: float, azimuth: Float[np.ndarray, " nodes"]
) -> Axes:
    count = len(azimuth)
    profile = np.interp(
        np.arange(count), [1, 8, count - 4, count], [rng.uniform(0.3, 0.8), 1.15, 1.15, 0.7]
    )
    lengths = rng.uniform(28, 52) * (1 + 0.3 * life.vigour) * profile * scatter(rng, 0.15, count)
    lengths[0] = rng.uniform(25, 75)
    lengths *= _grown(day - life.node_day, 18)
    zigzag = -bearing(azimuth) * rng.uniform(0.01, 0.1)
    arch = rng.normal(0, log_uniform(rng, 0.06, 0.45) / count, 3) * [1, 1, 0]
    bends = rng.normal(0, 0.025, (count, 3)) + arch
    bends[1:] += np.diff(zigzag, axis=0, prepend=0)[:-1]
    final_mm = rng.uniform(3.4, 6) + 5.5 * life.vigour
    return shoots(
        np.zeros((1, 3)),
        unit(UP + rng.normal(0, 0.08, (1, 3))),
        lengths[None],
        np.array([np.interp(day, [0, 80], [1.3, final_mm])]),
        rng.uniform(1.6, 2.8) * np.interp(day, [0, 70], [0.6, 1]),
        bends=bends[None],
        swelling=rng.uniform(0.05, 0.25),
    )


def _add_branches(
    plant: GrownPlant,
    rng: np.random.Generator,
    life: Life,
    day: float,
    azimuth: Float[np.ndarray, " nodes"],
) -> Axes:
    """One axis for each main-stem node, of length zero where it has no branch."""
    count, shape = len(azimuth), life.site_day.shape
    step = np.arange(_BRANCH_NODES)
    vegetative = life.is_vegetative[:, None]
    first_mm = rng.uniform(65, 130) * (1 + 0.35 * life.vigour)
    by_rank = np.interp(np.arange(count), [count / 2, count], [1, rng.uniform(0.4, 0.9)])
    lengths = first_mm * np.where(vegetative, 0.75, np.maximum(0.65**step, 0.45)) * by_rank[:, None]
    lengths *= scatter(rng, 0.27, shape) * _grown(day - life.site_day + 2, 16)
    side = azimuth + rng.normal(0, 0.25, count)
    angle_deg = rng.normal(rng.uniform(40, 72), 9, count) * np.where(life.is_vegetative, 0.8, 1)
    zigzag = rng.uniform(0.25, 0.6, shape) * (-1) ** step * rng.choice([-1, 1], (count, 1))
    bends = bearing(side + np.pi / 2)[:, None] * (zigzag * np.where(vegetative, 0.2, 1))[..., None]
    bends += UP * np.where(vegetative, 0.35, rng.uniform(-0.15, 0.3))[..., None]
    bends += rng.normal(0, 0.1, (*shape, 3))
    bends[:, 0] = 0
    parents = Nodes.of(plant.main_stem)
    thickness = (rng.uniform(1.2, 2.4) + 0.6 * life.vigour) * np.where(life.is_vegetative, 1.3, 1)
    radius_mm = thickness * np.interp(day - life.site_day[:, 0], [0, 30], [0.5, 1])
    radius_mm = np.minimum(radius_mm, 0.85 * parents.radius_mm)
    branches = shoots(
        parents.xyz,
        tilted(parents.direction, bearing(side), np.radians(angle_deg)),
        lengths,
        radius_mm,
        0.7 * radius_mm,
        bends=bends,
        swelling=plant.main_stem.swelling + 0.1,
    )
    return plant.add_axes(branches, parents.radius_mm, Kind.BRANCH)


def _add_leaves(
    plant: GrownPlant,
    rng: np.random.Generator,
    life: Life,
    day: float,
    azimuth: Float[np.ndarray, " nodes"],
    branches: Axes,
    leaf_mm: float,
) -> None:
    """Two cotyledons, then a leaf at each node of the main stem and of the branches."""
    top = len(azimuth)
    branch_site = np.flatnonzero(np.isfinite(life.site_day))
    site = np.concatenate([[0], np.arange(top), top + branch_site])
    count = len(site)
    nodes = Nodes.of(plant.main_stem, branches)[site]
    rank = np.where(site < top, site, (site - top) // _BRANCH_NODES)
    on_main, is_cotyledon = site < top, site == 0
    born = np.concatenate([life.node_day, life.site_day.ravel()])[site]
    exists = np.concatenate([plant.main_stem.lengths_mm[0], branches.lengths_mm.ravel()])[site] > 0
    grown = _grown(day - born, 15) * exists

    # Old leaves fall; once bolls are filling, so do others, and some leave their petiole behind.
    ageing = np.interp(day - life.first_bud_day, [_BOLL_DAY, _BOLL_DAY + 25], [0.1, 1])
    loss = rng.uniform(0, 0.5) * ageing
    lifespan = rng.uniform(70, 130) * scatter(rng, 0.2, count) * np.where(rank < 4, 0.55, 1)
    attached = (day - born < lifespan) & (rng.random(count) > loss)
    bare = rng.random(count) < rng.uniform(0, 0.6) * ageing * (rank > 4)

    by_rank = np.interp(rank, [0, 1, 6, top - 4, top], [0.3, 0.5, 1, 1, rng.uniform(0.55, 1)])
    size = np.where(on_main, by_rank, rng.uniform(0.7, 0.95)) * scatter(rng, 0.16, count)
    length_mm = leaf_mm * size * grown
    outward = azimuth_of(nodes.direction) + rng.choice([-1, 1], count) * rng.uniform(0, 1.6, count)
    side = np.where(on_main, azimuth[rank] + rng.normal(0, 0.3, count), outward)
    side[0] = side[1] + np.pi
    rise = rng.normal(rng.uniform(0.2, 0.8), 0.28, count) + 0.7 * (1 - grown)
    petiole_mm = length_mm * rng.uniform(0.65, 1.25) * scatter(rng, 0.22, count)
    petiole_mm *= np.where(on_main, 1, 0.8) * np.where(
        attached, 1, bare * rng.uniform(0.3, 1, count)
    )
    petioles = stalks(
        rng,
        nodes.xyz,
        bearing(side, rise.clip(-0.4, 1.3)),
        petiole_mm,
        (0.55 + length_mm / 110) * rng.uniform(0.6, 1.2),
        sag=rng.uniform(-0.25, 0.4),
    )
    petioles = plant.add_axes(petioles, nodes.radius_mm)

    posture = Posture(
        pitch=rng.uniform(-0.8, 0.1),
        curl=rng.uniform(0.1, 0.9),
        fold=rng.uniform(-0.15, 0.3),
        cup=rng.uniform(-0.7, 0.2),
        disorder=rng.uniform(0.18, 0.42),
        wrinkle=rng.uniform(0.04, 0.15),
    )
    lobing = rng.uniform(0.6, 1.15) * rng.uniform(0.5, 1.1, count) * np.interp(rank, [1, 4], [0, 1])
    outlines = lobed_outlines(rng, lobing)
    outlines.y[is_cotyledon] *= 1.25  # kidney-shaped
    add_blades(
        plant,
        rng,
        outlines,
        posture,
        petioles.joints[:, -1],
        azimuth_of(petioles.directions[:, -1]) + rng.normal(0, 0.45, count),
        length_mm * (attached & (petioles.lengths_mm[:, 0] > 0)),
        rank + 1,
        np.clip(0.8 - 1.6 * grown, 0, 1),
    )


def add_remnants(
    plant: GrownPlant, rng: np.random.Generator, sites: Nodes, is_shed: Bool[np.ndarray, " sites"]
) -> None:
    """The knobs and shrivelled stalks that shed fruit leaves behind, labelled stem."""
    count = len(is_shed)
    remains = is_shed & (rng.random(count) < rng.uniform(0.1, 0.8))
    directions = unit(sites.direction[:, None] + UP * 0.5 + rng.normal(0, 0.5, (count, 3, 3)))
    lengths = rng.uniform(2, 8, (count, 3)) * remains[:, None]
    radii = np.array([1.2, 1.2, 1.8, 1.2]) * scatter(rng, 0.4, (count, 4))
    remnants = Axes(sites.xyz, directions, lengths, radii)
    stubs = remnants, Kind.STUB
    plant.add(remnants.surface(), sites.xyz, 3 * sites.radius_mm, _REMNANT_LEEWAY, stalks=stubs)
