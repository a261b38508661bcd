"""Branched plants of no one species, whose parts are drawn with no regard to each other.

Nothing about such a plant follows from its look. So a network must find each node and branch where
it is, and cannot expect those of soybean or cotton.
"""

from __future__ import annotations

import numpy as np
from jaxtyping import Float, Int

from phenojax.simulation.axes import Axes, Nodes, shoots, stalks
from phenojax.simulation.blades import Posture, add_blades, lobed_outlines, ovate_outlines
from phenojax.simulation.cotton_fruit import add_fruit
from phenojax.simulation.directions import UP, azimuth_of, bearing, tilted, unit
from phenojax.simulation.draws import log_uniform, scatter
from phenojax.simulation.plant import GrownPlant
from phenojax.simulation.pods import add_pods
from phenojax.structure.graph import Kind

_BRANCH_NODES = 5
_CELL_MM = 4.0
_BOLL_DAYS = 50.0


def grow_shrub(rng: np.random.Generator, stage: str) -> GrownPlant:
    count, internode_mm = int(rng.integers(4, 17)), log_uniform(rng, 25, 85)
    azimuth = np.cumsum(rng.normal(rng.choice([2.36, np.pi]), 0.4, count)) + rng.uniform(0, 7)
    plant = GrownPlant(rng, _main_stem(rng, internode_mm, azimuth), _CELL_MM)
    forks = rng.permutation(count - 2)[: rng.integers(0, 7)]
    side = azimuth[forks] + rng.normal(0, 0.6, len(forks))
    branches = _add_branches(plant, rng, Nodes.of(plant.main_stem)[forks], side, internode_mm)

    rows = np.flatnonzero(np.append(plant.main_stem.lengths_mm, branches.lengths_mm))
    nodes, on_main = Nodes.of(plant.main_stem, branches)[rows], rows < count
    node = 1 + np.append(np.arange(count), np.repeat(forks, _BRANCH_NODES))[rows]
    azimuth = np.append(azimuth, rng.uniform(0, 7, len(rows) - count))
    has_leaves = rng.random() < 0.75
    if has_leaves:
        _add_leaves(plant, rng, nodes, azimuth, node)
    # Every node bears something, since a smooth stem shows no other.
    shares = np.where(on_main, *rng.uniform(-0.5, 1.5, 2)) if has_leaves else 1
    fruiting = np.flatnonzero(rng.random(len(rows)) < shares)
    if len(fruiting) and rng.random() < 0.5:
        age_days = rng.uniform(rng.uniform(10, _BOLL_DAYS), _BOLL_DAYS, len(fruiting))
        places = node[fruiting], np.ones_like(fruiting)
        add_fruit(plant, rng, nodes[fruiting], age_days, rng.choice([30, 2 * _BOLL_DAYS]), *places)
    elif len(fruiting):
        fruiting = np.repeat(fruiting, rng.integers(1, 4, len(fruiting)))
        position = 1 + np.arange(len(fruiting)) - np.searchsorted(fruiting, fruiting)
        add_pods(plant, rng, nodes[fruiting], node[fruiting], position, 1.0)
    return plant


def _main_stem(
    rng: np.random.Generator, internode_mm: float, azimuth: Float[np.ndarray, " nodes"]
) -> Axes:
    count = len(azimuth)
    lengths = internode_mm * scatter(rng, rng.uniform(0.1, 0.4), count)
    lengths[-1] *= rng.uniform(0.25, 1)
    lean = rng.normal(0, log_uniform(rng, 0.04, 0.4), 3) * [1, 1, 0]
    bends = rng.normal(0, 0.035, (count, 3)) - lean * rng.uniform(0, 1) / count
    bends[1:] -= np.diff(bearing(azimuth), axis=0, prepend=0)[:-1] * rng.uniform(0, 0.17)
    base_mm = internode_mm * rng.uniform(0.05, 0.14)
    return shoots(
        np.zeros((1, 3)),
        unit(UP + lean)[None],
        lengths[None],
        np.array([base_mm]),
        max(base_mm * rng.uniform(0.2, 0.7), 1),
        bends=bends[None],
        swelling=log_uniform(rng, 1e-3, 0.15),
    )


def _add_branches(
    plant: GrownPlant,
    rng: np.random.Generator,
    nodes: Nodes,
    side: Float[np.ndarray, " branches"],
    internode_mm: float,
) -> Axes:
    count, step = len(side), np.arange(_BRANCH_NODES)
    lengths = internode_mm * rng.uniform(0.8, 1.5) * scatter(rng, 0.2, (count, _BRANCH_NODES))
    lengths *= step < rng.integers(2, _BRANCH_NODES + 1, (count, 1))
    bends = UP * rng.uniform(-0.05, 0.2) + rng.normal(0, 0.06, (*lengths.shape, 3))
    radius_mm = np.maximum(nodes.radius_mm * rng.uniform(0.4, 0.8), 1)
    branches = shoots(
        nodes.xyz,
        tilted(nodes.direction, bearing(side), rng.uniform(0.45, 1.4, count)),
        lengths,
        radius_mm,
        np.maximum(radius_mm * rng.uniform(0.4, 0.9), 0.9),
        bends=bends * (step > 0)[:, None],
        swelling=plant.main_stem.swelling,
    )
    return plant.add_axes(branches, nodes.radius_mm, Kind.BRANCH)


def _add_leaves(
    plant: GrownPlant,
    rng: np.random.Generator,
    nodes: Nodes,
    azimuth: Float[np.ndarray, " nodes"],
    node: Int[np.ndarray, " nodes"],
) -> None:
    count = len(node)
    petioles = stalks(
        rng,
        nodes.xyz,
        tilted(nodes.direction, bearing(azimuth), rng.normal(rng.uniform(0.7, 1.3), 0.15, count)),
        nodes.radius_mm + rng.uniform(35, 120) * scatter(rng, 0.2, count),
        np.minimum(rng.uniform(0.7, 1.6), 0.9 * nodes.radius_mm),
        sag=rng.uniform(0, 0.6),
    )
    petioles = plant.add_axes(petioles, nodes.radius_mm)
    shape = np.full(count, rng.uniform(0.5, 1))
    add_blades(
        plant,
        rng,
        rng.choice(np.array([ovate_outlines, lobed_outlines]))(rng, shape),
        Posture(*rng.uniform([-0.4, 0, -0.1, -0.5, 0.1, 0], [0.4, 1, 0.3, 0.3, 0.3, 0.05])),
        petioles.joints[:, -1],
        azimuth_of(petioles.directions[:, -1] + 0.3 * bearing(azimuth)),
        rng.uniform(40, 95) * scatter(rng, 0.12, count) * (petioles.lengths_mm[:, 0] > 0),
        node,
        np.zeros(count),
    )
