"""Young broad-leaved plants: a long hypocotyl, two cotyledons, and leaves on an unbranched stem."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from phenojax.simulation.axes import Nodes, shoots, stalks
from phenojax.simulation.blades import Posture, add_blades, ovate_outlines
from phenojax.simulation.directions import UP, azimuth_of, bearing, tilted, unit
from phenojax.simulation.draws import log_uniform, scatter
from phenojax.simulation.plant import GrownPlant

Range = tuple[float, float]


@dataclass(frozen=True)
class Seedling:
    hypocotyl_mm: Range
    radius_mm: Range
    cotyledon_mm: Range
    cotyledon_aspect: Range
    leaf_mm: Range  # of a grown leaf's blade, or of its end leaflet
    leaf_aspect: Range
    most_leaves: int
    leaflet_pairs: int  # beside the end leaflet, at most
    internode_mm: Range = (2, 14)
    swelling: Range = (0.02, 0.2)


TOMATO = Seedling((14, 70), (0.6, 1.5), (20, 38), (0.22, 0.42), (13, 32), (0.45, 0.75), 5, 2)
TOBACCO = Seedling((6, 25), (0.3, 0.9), (4, 9), (0.6, 0.9), (10, 28), (0.7, 1.05), 7, 0)
# No one species: lanky, and smooth, so that only its leaves show its nodes.
HERB = Seedling(
    (25, 110), (1.5, 7), (30, 80), (0.4, 1), (40, 110), (0.4, 1), 13, 1, (18, 90), (1e-3, 0.02)
)


def grow_seedling(species: Seedling, rng: np.random.Generator, stage: str) -> GrownPlant:
    age = max(rng.uniform(-1.2, species.most_leaves), 0)  # in leaves
    leaves = int(np.ceil(age))
    rank = np.arange(leaves)
    grown = np.clip((age - rank) / rng.uniform(1.5, 3), 0.15, 1)
    if leaves > 1 and rng.random() < 0.5:  # the first two may come as a pair
        grown[1] = grown[0] * rng.uniform(0.8, 1)
    vigour = min(0.45 + 0.25 * age + rng.uniform(0, 0.3), 1)
    radius_mm = rng.uniform(*species.radius_mm) * vigour**0.7
    internodes = log_uniform(rng, *species.internode_mm) * grown**1.5 * scatter(rng, 0.35, leaves)
    internodes[1:2] *= rng.uniform(0.2, 1)
    internodes = np.append(
        log_uniform(rng, *species.hypocotyl_mm), np.maximum(internodes, radius_mm)
    )
    lean = rng.normal(0, log_uniform(rng, 0.05, 0.4), 3) * [1, 1, 0]
    stem = shoots(
        np.zeros((1, 3)),
        unit(UP + lean)[None],
        internodes[None],
        np.array([radius_mm]),
        radius_mm * rng.uniform(0.6, 1) * min(1, 4 / (leaves + 1)) ** 0.7,
        bends=rng.normal(0, 0.1, (1, leaves + 1, 3)),
        swelling=rng.uniform(*species.swelling),
    )
    plant = GrownPlant(rng, stem, species.leaf_mm[1] / 50)

    node = np.concatenate([[0, 0], rank + 1])
    count, nodes, grown = len(node), Nodes.of(stem)[node], np.concatenate([[1, 1], grown])
    turns = np.array([rng.uniform(0, 2 * np.pi), np.pi, np.pi / 2, np.pi, *[2.4] * leaves])
    azimuth = np.cumsum(turns[:count]) + rng.normal(0, 0.22, count)
    is_cotyledon = node == 0
    sizes = rng.uniform(*species.cotyledon_mm) * vigour, rng.uniform(*species.leaf_mm)
    length_mm = np.where(is_cotyledon, *sizes) * grown * scatter(rng, 0.1, count)
    reach = np.where(is_cotyledon, rng.uniform(0.3, 0.7) * vigour**2, rng.uniform(0.6, 1.3))
    reach *= np.where(is_cotyledon, 1, (0.5 + 0.5 * grown) * (1 + 0.2 * species.leaflet_pairs))
    petiole_mm = nodes.radius_mm + length_mm * reach * scatter(rng, 0.13, count)
    opening = np.where(
        is_cotyledon, rng.uniform(0.5, 1.2), rng.uniform(0.4, 1.1) * (0.3 + 0.7 * grown)
    )
    petioles = stalks(
        rng,
        nodes.xyz,
        tilted(nodes.direction, bearing(azimuth), opening * scatter(rng, 0.15, count)),
        petiole_mm,
        min(radius_mm, 2.5) * rng.uniform(0.4, 0.7) * (0.6 + 0.4 * grown),
        sag=rng.uniform(0, 0.8),
    )
    petioles = plant.add_axes(petioles, nodes.radius_mm)
    length_mm *= petioles.lengths_mm[:, 0] > 0
    facing = azimuth_of(petioles.directions[:, -1] + 0.3 * bearing(azimuth))

    # Side leaflets stand in pairs along the petiole, each on a short stalk.
    pairs = np.minimum(species.leaflet_pairs, 1 + (node > 2)) * (grown > 0.35) * ~is_cotyledon
    leaf = np.repeat(np.arange(count), 2 * pairs)
    place = np.arange(len(leaf)) - np.searchsorted(leaf, leaf)
    share = rng.uniform(0.65, 0.85) - 0.3 * (place // 2) + rng.normal(0, 0.05, len(leaf))
    joints = petioles.joints[leaf]
    start = joints[np.arange(len(leaf)), (share * (joints.shape[1] - 1)).round().astype(int)]
    sideways = facing[leaf] + (-1) ** place * rng.normal(1.25, 0.2, len(leaf))
    side_mm = length_mm[leaf] * rng.uniform(0.4, 0.75) * scatter(rng, 0.2, len(leaf))
    radii = petioles.radii_mm[leaf, -1]
    side_stalks = stalks(
        rng, start, bearing(sideways, 0.3), (radii + side_mm / 4) * (side_mm > 0), 0.6 * radii
    )
    side_stalks = plant.add_axes(side_stalks, radii)

    of = np.concatenate([np.arange(count), leaf])
    aspects = rng.uniform(*species.cotyledon_aspect), rng.uniform(*species.leaf_aspect)
    posture = Posture(
        pitch=rng.uniform(-0.1, 0.5),
        curl=log_uniform(rng, 0.4, 2.2),
        fold=rng.uniform(-0.1, 0.3),
        cup=rng.uniform(-0.8, 0.3),
        disorder=rng.uniform(0.1, 0.3),
        wrinkle=rng.uniform(0.01, 0.08),
    )
    add_blades(
        plant,
        rng,
        ovate_outlines(rng, np.where(is_cotyledon, *aspects)[of] * scatter(rng, 0.08, len(of))),
        posture,
        np.concatenate([petioles.joints[:, -1], side_stalks.joints[:, -1]]),
        np.concatenate([facing, sideways]),
        np.concatenate([length_mm, side_mm * (side_stalks.lengths_mm[:, 0] > 0)]),
        node[of] + 1,
        np.clip(1 - 1.8 * grown, 0, 1)[of],
    )
    return plant
