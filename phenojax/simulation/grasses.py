"""Young maize and sorghum. The stem is the bundle of sheaths, and a node is a leaf's collar."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from phenojax.simulation.axes import Nodes, shoots
from phenojax.simulation.blades import Posture, add_blades, strap_outlines
from phenojax.simulation.directions import UP, bearing, unit
from phenojax.simulation.draws import log_uniform, scatter
from phenojax.simulation.plant import GrownPlant


@dataclass(frozen=True)
class Grass:
    first_leaf_mm: tuple[float, float]
    aspect: tuple[float, float]  # of a later leaf: its width over its length


MAIZE, SORGHUM = Grass((40, 80), (0.06, 0.12)), Grass((18, 45), (0.04, 0.1))
_COLLARS = {"seedling": (1, 5), "vegetative": (4, 10)}


def grow_grass(species: Grass, rng: np.random.Generator, stage: str) -> GrownPlant:
    collars = int(rng.integers(*_COLLARS[stage]))
    in_whorl = int(rng.integers(1, 3 + (collars > 3)))
    rank = np.arange(collars + in_whorl)
    count, node = len(rank), np.minimum(rank, collars - 1)
    length_mm = rng.uniform(*species.first_leaf_mm) * (1 + rng.uniform(0.7, 1.7) * rank**0.9)
    length_mm *= scatter(rng, 0.12, count)
    aspect = rng.uniform(*species.aspect) * (1 + 2.2 * 0.4**rank) * scatter(rng, 0.1, count)
    youth = np.clip((rank - collars + rng.uniform(0.6, 1.4)) / (in_whorl + 0.3), 0, 1)
    width_mm = length_mm * aspect * (1 - 0.5 * youth)

    internodes = length_mm[0] * log_uniform(rng, 0.2, 0.9) * scatter(rng, 0.35, collars)
    internodes[-1] *= rng.uniform(0.35, 1.1)
    internodes[0] = length_mm[0] * rng.uniform(0.3, 1.1)
    radius_mm = width_mm.max() * rng.uniform(0.1, 0.3)
    stem = shoots(
        np.zeros((1, 3)),
        unit(UP + rng.normal(0, 0.12, (1, 3)) * [1, 1, 0]),
        internodes[None],
        np.array([radius_mm]),
        radius_mm * rng.uniform(0.6, 1),
        bends=rng.normal(0, 0.04, (1, collars, 3)),
        swelling=rng.uniform(0.01, 0.1),
    )
    plant = GrownPlant(rng, stem, width_mm.max() / 7)
    nodes = Nodes.of(stem)[node]
    azimuth = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(np.pi, rng.uniform(0.1, 0.6), count))
    length_mm *= 1 - rng.uniform(0.3, 0.85) * youth
    length_mm[: collars // 4] *= rng.random(collars // 4) < 0.7  # the first leaves wither
    aspect = np.minimum(width_mm / np.maximum(length_mm, 1), 0.35)
    foot = np.clip(rng.uniform(1.5, 2.6) * nodes.radius_mm / width_mm, 0.25, 0.9)
    posture = Posture(
        pitch=rng.uniform(0.65, 1.35),
        curl=log_uniform(rng, 0.5, 2.4),
        fold=rng.uniform(0, 0.5),
        cup=rng.uniform(-0.3, 0.7),
        disorder=rng.uniform(0.08, 0.3),
        wrinkle=rng.uniform(0.02, 0.2),
    )
    anchor = nodes.xyz + bearing(azimuth) * (nodes.radius_mm * (0.9 - 0.6 * youth))[:, None]
    anchor -= nodes.direction * nodes.radius_mm[:, None] / 2
    outlines = strap_outlines(rng, aspect, foot)
    joint_mm = 3 * nodes.radius_mm + (0.1 + 0.3 * youth) * length_mm
    youth *= min((1.6 - posture.pitch) / 0.7, 1)  # the youngest stands upright, and no further
    add_blades(plant, rng, outlines, posture, anchor, azimuth, length_mm, node + 1, youth, joint_mm)
    return plant
