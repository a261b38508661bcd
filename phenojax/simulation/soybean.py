"""Soybean, from the seedling to the leafless mature plant."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from phenojax.simulation.axes import Axes, Nodes, shoots, stalks
from phenojax.simulation.blades import Posture, add_blades, ovate_outlines
from phenojax.simulation.directions import UP, azimuth_of, bearing, tilted, unit
from phenojax.simulation.draws import log_uniform, scatter
from phenojax.simulation.placement import Leeway
from phenojax.simulation.plant import GrownPlant
from phenojax.simulation.pods import add_pods
from phenojax.structure.graph import Kind

Range = tuple[float, float]


@dataclass(frozen=True)
class Stage:
    """The ranges from which a plant of one stage is drawn."""

    weight: float  # its share of plants when no stage is asked for
    nodes: Range
    internode_mm: Range
    base_diameter_mm: Range
    branches: Range
    branch_angle_deg: Range
    leaflet_mm: Range  # the longest on the plant
    leaves_kept: Range
    axil_leaves: Range  # small leaves per node, on side shoots too short to be branches
    tufts: Range  # flowers, stipules and stubs per node
    pods: Range = (0, 0)
    growing: bool = True


STAGES = {
    "seedling": Stage(
        0.18, (2.6, 5), (9, 26), (2.4, 4.5), (0, 0), (30, 50), (45, 85), (1, 1), (0, 0.5), (0, 1.5)
    ),
    "vegetative": Stage(
        0.24, (5, 10), (13, 34), (4, 9), (0, 3), (22, 50), (60, 125), (0.9, 1), (0, 1.1), (0, 3)
    ),
    "flowering": Stage(
        0.2, (9, 16), (15, 42), (6, 12), (1, 6), (18, 45), (60, 150), (0.8, 1), (0, 1.2), (2, 8)
    ),
    "pod_fill": Stage(
        0.2, (10, 19), (15, 48), (6, 13), (0, 6), (18, 50), (60, 165), (0.35, 1), (0, 0.9), (0, 6),
        pods=(16, 100), growing=False,
    ),
    "mature": Stage(
        0.18, (9, 22), (16, 60), (4, 12.5), (0, 9), (30, 68), (0, 0), (0, 0), (0, 0), (0.4, 1),
        pods=(9, 140), growing=False,
    ),
}  # fmt: skip

_BRANCH_NODES = 8
_MATURE_CELL_MM = 1.8
_TUFT_LEEWAY = Leeway(attempts=2, turn=0.4)


@dataclass(frozen=True)
class _Sites:
    """Every node of the main stem, then of the branches."""

    nodes: Nodes
    main_node: Int[np.ndarray, " sites"]  # a branch's nodes have that of its junction
    on_main: Bool[np.ndarray, " sites"]
    azimuth: Float[np.ndarray, " sites"]  # of its leaf
    grown: Float[np.ndarray, " sites"]  # 0 to 1; 0 also for a node that the plant lacks


def grow_soybean(rng: np.random.Generator, stage_name: str) -> GrownPlant:
    stage = STAGES[stage_name]
    count = int(rng.uniform(stage.nodes[0], stage.nodes[1] + 1))
    rank = np.arange(count)
    divergence = rng.normal(np.pi - rng.uniform(0, 0.7), rng.uniform(0.15, 0.6), count)
    divergence[1:3] = rng.normal(np.pi / 2, 0.2, count)[1:3]  # the two opposite pairs cross
    azimuth = rng.uniform(0, 2 * np.pi) + np.cumsum(divergence)
    grown = np.ones(count)
    if stage.growing:
        grown = np.clip((count - 1 - rank + rng.uniform(0.4, 1.2)) / rng.uniform(1.1, 2.3), 0, 1)
        grown[:2] = np.maximum(grown[:2], [1, 0.55])
    # Long internodes mostly go with large leaves.
    stature = rng.random()
    internode_mm = _between(stage.internode_mm, stature)
    leaflet_mm = _between(stage.leaflet_mm, stature + rng.normal(0.08, 0.25))
    cell_mm = leaflet_mm * min(1, 0.35 + count / 14) / 36 or _MATURE_CELL_MM
    plant = GrownPlant(rng, _main_stem(rng, stage, internode_mm, azimuth, grown), cell_mm)
    sites = _add_branches(plant, rng, stage, azimuth, grown)
    _add_tufts(plant, rng, stage, sites)
    if stage.pods[1]:
        _add_pods(plant, rng, stage, sites, fill=rng.uniform(0.1, 1) if leaflet_mm else 1.0)
    plant.traits["trifoliate_count"] = (
        _add_leaves(plant, rng, stage, sites, leaflet_mm) if leaflet_mm else 0
    )
    return plant


def _between(limits: Range, share: float) -> float:
    """The size that lies this share of the way through a range, by ratio."""
    share = min(max(share, 0), 1)
    return float(limits[0] ** (1 - share) * limits[1] ** share)


def _main_stem(
    rng: np.random.Generator,
    stage: Stage,
    internode_mm: float,
    azimuth: Float[np.ndarray, " nodes"],
    grown: Float[np.ndarray, " nodes"],
) -> Axes:
    count = len(azimuth)
    profile = np.interp(
        np.linspace(0, 1, count),
        [0, 0.25, 0.7, 1],
        [0.7, rng.uniform(0.55, 1), rng.uniform(1.1, 1.5), 1.2 if stage.growing else 0.55],
    )
    lengths = internode_mm * profile * scatter(rng, 0.13, count)
    lengths[:2] = rng.uniform(15, 48), rng.uniform(14, 40)  # below the two opposite pairs
    lengths = np.maximum(lengths * grown**2.5, 3.0)
    zigzag = -bearing(azimuth) * rng.uniform(0.02, 0.13) * (np.arange(count) > 1)[:, None]
    bends = rng.normal(0, 0.025, (count, 3)) + rng.normal(0, 0.15 / count, 3)
    bends[1:] += np.diff(zigzag, axis=0, prepend=0)[:-1]
    base_mm = rng.uniform(*stage.base_diameter_mm) / 2
    return shoots(
        np.zeros((1, 3)),
        unit(UP + rng.normal(0, 0.06, (1, 3))),
        lengths[None],
        np.array([base_mm]),
        max(
            rng.uniform(0.9, 1.5), base_mm * rng.uniform(0.2, 0.7 if stage.leaflet_mm[1] else 0.35)
        ),
        bends=bends[None],
        swelling=rng.uniform(0.12, 0.35),
    )


def _add_branches(
    plant: GrownPlant,
    rng: np.random.Generator,
    stage: Stage,
    azimuth: Float[np.ndarray, " nodes"],
    grown: Float[np.ndarray, " nodes"],
) -> _Sites:
    main = plant.main_stem
    nodes = len(azimuth)
    wanted = round(rng.uniform(*stage.branches) * rng.uniform(0.6, 1.3))
    lowest_first = np.argsort(np.arange(1, nodes - 3) + rng.normal(0, 1.2, max(nodes - 4, 0)))
    index = 1 + np.sort(lowest_first[:wanted])
    count = len(index)
    parents = Nodes.of(main)[index]
    above_mm = main.lengths_mm.sum() - np.cumsum(main.lengths_mm)[index]
    length_mm = np.maximum(above_mm * rng.uniform(0.2, 0.7) * scatter(rng, 0.3, count), 25)
    internodes = np.clip(length_mm / rng.uniform(25, 55), 1, _BRANCH_NODES).round()[:, None]
    step = np.arange(_BRANCH_NODES)
    lengths = (step < internodes) * scatter(rng, 0.25, (count, _BRANCH_NODES))
    lengths *= (np.minimum(length_mm, above_mm) / lengths.sum(axis=1))[:, None]
    angle_deg = rng.normal(rng.uniform(*stage.branch_angle_deg), 13, count).clip(17, 100)
    side = azimuth[index] + rng.normal(0, 0.5, count)
    upturn = UP * rng.uniform(0.1, 0.6) * (step > 0)[:, None]
    branches = shoots(
        parents.xyz,
        tilted(main.directions[0, index + 1], bearing(side), np.radians(angle_deg)),
        lengths,
        np.maximum(parents.radius_mm * rng.uniform(0.4, 0.7, count), 1.1),
        rng.uniform(0.8, 1.3),
        bends=(rng.normal(0, 0.08, (count, _BRANCH_NODES, 3)) + upturn) * (step > 0)[:, None],
        swelling=main.swelling,
    )
    branches = plant.add_axes(branches, parents.radius_mm, Kind.BRANCH)
    branch_grown = np.clip((internodes - step) / (1.6 if stage.growing else 1), 0, 1)
    branch_azimuth = side[:, None] + rng.normal(1.1 * (-1) ** step, 0.6, lengths.shape)
    return _Sites(
        Nodes.of(main, branches),
        np.concatenate([np.arange(nodes), np.repeat(index, _BRANCH_NODES)]) + 1,
        np.arange(nodes + lengths.size) < nodes,
        np.concatenate([azimuth, branch_azimuth.ravel()]),
        np.concatenate([grown, (branch_grown * (branches.lengths_mm > 0)).ravel()]),
    )


def _add_pods(
    plant: GrownPlant, rng: np.random.Generator, stage: Stage, sites: _Sites, fill: float
) -> None:
    top = sites.on_main.sum()
    middle = np.sin(np.pi * sites.main_node / (top + 2))
    weight = np.where(sites.on_main, middle * (sites.main_node >= rng.integers(3, 6)), 0.5)
    weight[top - 1] = rng.uniform(0.3, 1.8)  # determinate types end in a cluster
    weight *= (sites.grown > 0) * scatter(rng, 0.35, len(weight))
    wanted = min(log_uniform(rng, *stage.pods), 5 * np.count_nonzero(weight))
    ends = (np.cumsum(weight) / weight.sum() * wanted + rng.random()).astype(int)
    site = np.repeat(np.arange(len(weight)), np.diff(ends, prepend=0))
    position = 1 + np.arange(len(site)) - np.searchsorted(site, site)
    add_pods(plant, rng, sites.nodes[site], sites.main_node[site], position, fill)


def _add_leaves(
    plant: GrownPlant, rng: np.random.Generator, stage: Stage, sites: _Sites, leaflet_mm: float
) -> int:
    """Adds all leaves, and returns how many trifoliate ones have a leaflet."""
    wilt = rng.beta(1.4, 1.6)
    posture = Posture(
        pitch=rng.normal(0.25 - 0.6 * wilt, 0.12),
        curl=0.45 + 1.3 * wilt * rng.uniform(0.6, 1.2),
        fold=rng.uniform(-0.1, 0.3),
        cup=rng.uniform(-0.9, 0.1),
        disorder=rng.uniform(0.12, 0.36),
        wrinkle=rng.uniform(0.01, 0.07),
    )
    _add_opposite_leaves(plant, rng, sites, posture)

    top = sites.on_main.sum()
    bearing_leaf = np.flatnonzero((sites.grown > 0) & ~(sites.on_main & (sites.main_node < 3)))
    # The lowest leaves are the first to fall.
    odds = rng.uniform(*stage.leaves_kept) ** (1.7 - 1.4 * sites.main_node / top)
    kept = rng.random(len(odds)) < np.where(sites.main_node == top, 1, odds)
    primary = bearing_leaf[kept[bearing_leaf]]
    axils = np.flatnonzero(sites.on_main & (sites.grown == 1) & (sites.main_node > 1))
    extra = np.repeat(axils, rng.poisson(rng.uniform(*stage.axil_leaves), len(axils)))
    site = np.concatenate([primary, extra])
    count = len(site)
    is_extra = np.arange(count) >= len(primary)
    by_rank = np.interp(
        sites.main_node, [3, min(max(top - 3, 4), 10)], [rng.uniform(0.55, 0.85), 1]
    )
    size = np.where(sites.on_main, by_rank, rng.uniform(0.5, 0.85))[site]
    size *= np.where(is_extra, rng.uniform(0.3, 0.8, count), scatter(rng, 0.12, count))
    grown = sites.grown[site]
    length_mm = np.maximum(leaflet_mm * size * grown, 9)
    nodes = sites.nodes[site]
    side = sites.azimuth[site] + rng.normal(0, np.where(is_extra, 1.2, 0.2))
    opening = rng.uniform(20, 52) * scatter(rng, 0.25, count) * (0.35 + 0.65 * grown)
    petiole_mm = length_mm * rng.uniform(0.75, 1.7) * scatter(rng, 0.2, count)
    petiole_mm *= np.minimum(0.45 + size * grown, 1) * np.minimum(0.4 + top / 14, 1)
    rachis_mm = length_mm * rng.uniform(0.06, 0.25)
    petioles = stalks(
        rng,
        nodes.xyz,
        tilted(nodes.direction, bearing(side), np.radians(opening.clip(12, 95))),
        petiole_mm + rachis_mm,
        (0.5 + length_mm / 90) * rng.uniform(0.8, 1.45),
        sag=rng.uniform(-0.2, 0.3),
    )
    petioles = plant.add_axes(petioles, nodes.radius_mm)

    facing = azimuth_of(petioles.directions[:, -1] + 0.3 * bearing(side))
    facing += rng.normal(0, 0.3, count)
    spread = rng.normal(rng.uniform(0.95, 1.6), 0.2, (2, count)) * [[1], [-1]]
    azimuth = np.concatenate([facing, *(facing + spread)])
    fork = petioles.point_at(petiole_mm)
    anchor = np.concatenate([petioles.joints[:, -1], fork, fork])
    anchor[count:] += bearing(azimuth[count:]) * np.tile(petioles.radii_mm[:, -1], 2)[:, None]
    length_mm = length_mm * (petioles.lengths_mm[:, 0] > 0) * [[1], [0.9], [0.9]]
    aspect = np.tile(rng.triangular(0.28, 0.66, 0.78) * scatter(rng, 0.08, count), 3)
    placement = add_blades(
        plant,
        rng,
        ovate_outlines(rng, aspect),
        posture,
        anchor,
        azimuth,
        length_mm.ravel() * scatter(rng, 0.06, 3 * count),
        np.tile(sites.main_node[site], 3),
        np.tile(np.clip(1 - 1.7 * grown, 0, 1), 3),
    )
    return int(placement.kept.reshape(3, count).any(axis=0).sum())


def _add_opposite_leaves(
    plant: GrownPlant, rng: np.random.Generator, sites: _Sites, posture: Posture
) -> None:
    """The cotyledons and the unifoliate pair, which a growing plant sheds in that order."""
    site = np.array([0, 0, 1, 1])
    lasts_until = rng.uniform([5, 8], [9, 14])[site] + rng.normal(0, 0.7, 4)
    present = sites.on_main.sum() < lasts_until
    length_mm = rng.uniform([14, 28], [26, 55])[site] * sites.grown[site] * scatter(rng, 0.07, 4)
    azimuth = sites.azimuth[site] + rng.normal([0, np.pi, 0, np.pi], 0.15)
    nodes = sites.nodes[site]
    petioles = stalks(
        rng,
        nodes.xyz,
        tilted(nodes.direction, bearing(azimuth), rng.uniform(0.6, 1.3, 2)[site]),
        (nodes.radius_mm + length_mm * rng.uniform([0.02, 0.1], [0.1, 0.45])[site]) * present,
        np.full(4, rng.uniform(0.6, 1)),
    )
    petioles = plant.add_axes(petioles, nodes.radius_mm)
    outlines = ovate_outlines(rng, rng.uniform([0.45, 0.6], [0.65, 1.0])[site])
    length_mm *= petioles.lengths_mm[:, 0] > 0
    tips = petioles.joints[:, -1]
    add_blades(plant, rng, outlines, posture, tips, azimuth, length_mm, site + 1, 0.2 * (site == 0))


def _add_tufts(plant: GrownPlant, rng: np.random.Generator, stage: Stage, sites: _Sites) -> None:
    """Flowers, stipules, shoot tips and petiole stubs: too small to count, and labelled stem."""
    present = np.flatnonzero((sites.grown > 0) & (sites.main_node > 1))
    rate = rng.uniform(*stage.tufts)
    site = np.repeat(present, (rate + rng.random(len(present))).astype(int))
    count = len(site)
    nodes = sites.nodes[site]
    side = bearing(sites.azimuth[site] + rng.normal(0, 0.3 + 0.4 * rate, count))
    heading = tilted(nodes.direction, side, rng.uniform(0.4, 1.2, count))
    length_mm = nodes.radius_mm + rng.uniform(3, 8 + rate, count)
    radii = rng.uniform(0.7, 1.3 + rate / 6, (count, 2)).clip(max=nodes.radius_mm[:, None])
    tufts = Axes(nodes.xyz, heading[:, None], length_mm[:, None], radii)
    plant.add(
        tufts.surface(), nodes.xyz, 2 * nodes.radius_mm, _TUFT_LEEWAY, None, (tufts, Kind.STUB)
    )
