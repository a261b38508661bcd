"""Soybean stems that were stripped of leaves and pods, as they are scanned for branch angles."""

from __future__ import annotations

import numpy as np

from phenojax.simulation.axes import Nodes, shoots, stalks
from phenojax.simulation.directions import UP, bearing, tilted, unit
from phenojax.simulation.draws import log_uniform, scatter
from phenojax.simulation.plant import GrownPlant
from phenojax.structure.graph import Kind

_BRANCH_NODES = 4
_CELL_MM = 2.0


def grow_bare_stem(rng: np.random.Generator, stage: str) -> GrownPlant:
    is_smooth = rng.random() < 0.25  # it has no node but those that bear something
    count = int(rng.uniform(1, 9) if is_smooth else rng.uniform(7, 17))
    azimuth = rng.uniform(0, 2 * np.pi) + np.cumsum(
        rng.normal(np.pi - rng.uniform(0, 0.8), 0.6, count)
    )
    lengths = np.interp(
        np.arange(count), [0, 0.6 * count, count], [0.7, 1.2, rng.uniform(0.6, 1.6)]
    )
    lengths *= scatter(rng, 0.2, count) * log_uniform(rng, 220, 950) / lengths.sum()
    # Most are petioles whose blades are gone, so they stand high. Nothing tells them from branches.
    rank = np.arange(not is_smooth, count - 1)
    first = np.abs(rank / count - rng.uniform(0.25, 0.9)) + rng.normal(0, 0.17, len(rank))
    index = np.sort(rank[np.argsort(first)[: 1 + rng.poisson(rng.uniform(1.5, 4))]])
    index = np.append(index, index[rng.random(len(index)) < 0.04])

    kink = np.full(count, rng.uniform(0.01, 0.08))
    kink[index] += rng.uniform(0, 0.3) * rng.random(len(index))
    bends = rng.normal(0, 0.035, (count, 3)) + rng.normal(0, log_uniform(rng, 0.1, 0.7) / count, 3)
    bends[1:] -= (bearing(azimuth) * kink[:, None])[:-1]
    lean = rng.normal(0, log_uniform(rng, 0.04, 0.5), 3) * [1, 1, 0]
    bends -= lean * rng.uniform(0, 2) / count  # a lodged stem rises again
    bends[rng.integers(count)] += rng.normal(0, 0.45, 3) * [1, 1, 0] * (rng.random() < 0.25)
    base_mm = rng.uniform(1.5, 6)
    if is_smooth:
        lengths *= scatter(rng, 0.5, count) * rng.uniform(0.4, 1)
    main = shoots(
        np.zeros((1, 3)),
        unit(UP + lean)[None],
        lengths[None],
        np.array([base_mm]),
        base_mm if is_smooth and rng.random() < 0.4 else rng.uniform(0.9, 2),
        bends=bends[None],
        swelling=1e-3 if is_smooth else rng.uniform(0.05, 0.3),
    )
    plant, nodes = GrownPlant(rng, main, _CELL_MM), Nodes.of(main)

    parents, step = nodes[index], np.arange(_BRANCH_NODES)
    length_mm = lengths.sum() ** 0.5 * rng.uniform(2.8, 6.5) * scatter(rng, 0.3, len(index))
    angle_deg = rng.normal(rng.uniform(28, 68), 14, len(index)).clip(14, 110)
    side = bearing(azimuth[index] + rng.normal(0, 0.4, len(index)))
    curve = UP * rng.normal(0.04, 0.08) + rng.normal(0, 0.05, (len(index), _BRANCH_NODES, 3))
    branches = shoots(
        parents.xyz,
        tilted(main.directions[0, index + 1], side, np.radians(angle_deg)),
        np.repeat(np.maximum(length_mm, 35)[:, None] / _BRANCH_NODES, _BRANCH_NODES, axis=1),
        np.clip(parents.radius_mm * rng.uniform(0.4, 0.9, len(index)), 1.1, 2.6),
        rng.uniform(0.8, 1.4),
        bends=curve * (step > 0)[:, None],
    )
    plant.add_axes(branches, parents.radius_mm, Kind.BRANCH)

    bare = ~np.isin(np.arange(count), [*index, count - 1])
    rate = bare if is_smooth else rng.uniform(0, 0.7)
    stub_mm = (nodes.radius_mm + rng.uniform(4, 18, count)) * (rng.random(count) < rate)
    heading = tilted(nodes.direction, bearing(rng.normal(azimuth, 1)), rng.uniform(0.4, 2, count))
    stubs = stalks(rng, nodes.xyz, heading, stub_mm, rng.uniform(0.7, 2.5, count))
    plant.add_axes(stubs, nodes.radius_mm, Kind.STUB)
    return plant
