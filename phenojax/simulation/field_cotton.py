"""Defoliated cotton at harvest, from a slim plant to a bush as wide as it is tall."""

from __future__ import annotations

import numpy as np
from jaxtyping import Float, Int

from phenojax.simulation.axes import Axes, Nodes, shoots, stalks
from phenojax.simulation.cotton import add_remnants
from phenojax.simulation.cotton_fruit import add_fruit
from phenojax.simulation.directions import UP, across, bearing, tilted, unit
from phenojax.simulation.draws import log_uniform, scatter
from phenojax.simulation.plant import GrownPlant
from phenojax.structure.graph import Kind

_VEGETATIVE_NODES = 14
_SITES = 5
_MOST_BOLLS = 120
_GREEN_DAYS, _OPEN_DAYS = 60.0, 70.0
_CELL_MM = 7.0


def grow_field_cotton(rng: np.random.Generator, stage: str) -> GrownPlant:
    bushiness = rng.beta(1.3, 1.1)
    count = int(rng.uniform(15, 27))
    azimuth = rng.choice([-1, 1]) * np.radians(135) * np.arange(count) + rng.uniform(0, 2 * np.pi)
    azimuth += rng.normal(0, 0.3, count)
    plant = GrownPlant(rng, _main_stem(rng, bushiness, azimuth), _CELL_MM)
    main, first_fruiting = Nodes.of(plant.main_stem), int(rng.integers(4, 9))
    low = rng.permutation(np.arange(1, first_fruiting))[: rng.binomial(6, 0.8 * bushiness)]
    limbs = _add_vegetative(plant, rng, main[low], azimuth[low])

    # Fruiting branches grow from the main stem and from the limbs, and shorten towards each tip.
    upper = np.arange(first_fruiting, count - 1)
    limb, step = np.nonzero((limbs.lengths_mm > 0)[:, 1:])
    on_limbs = limb * _VEGETATIVE_NODES + step
    bearers = Nodes.of(plant.main_stem, limbs)[np.concatenate([upper, count + on_limbs])]
    side = np.concatenate([azimuth[upper], azimuth[low][limb] + 2.36 * step])
    size = np.concatenate(
        [
            np.interp(upper, [first_fruiting + 3, count], [1, rng.uniform(0.15, 0.6)])
            * (rng.random(len(upper)) < rng.uniform(0.65, 1.1)),
            np.interp(step, [3, _VEGETATIVE_NODES], [0.6, 0.3])
            * (step >= rng.integers(1, 5))
            * (rng.random(len(step)) < rng.uniform(0.4, 1)),
        ]
    )
    branches = _add_fruiting(plant, rng, bearers, side, size, bushiness)

    branch, position = np.nonzero(branches.lengths_mm > 0)
    sites = Nodes.of(branches)[branch * _SITES + position]
    node = np.concatenate([upper, low[limb]])[branch] + 1
    _add_bolls(plant, rng, sites, node, position + 1)
    _add_dry_petioles(plant, rng, main[upper], azimuth[upper])
    _add_dry_petioles(plant, rng, sites, rng.uniform(0, 2 * np.pi, len(node)))
    plant.traits["growth_period"] = 4
    return plant


def _main_stem(
    rng: np.random.Generator, bushiness: float, azimuth: Float[np.ndarray, " nodes"]
) -> Axes:
    count = len(azimuth)
    lengths = np.interp(np.arange(count), [1, 8, count - 5, count], [0.5, 1.15, 1.15, 0.55])
    lengths *= scatter(rng, 0.17, count) * rng.uniform(700, 1450) / lengths.sum()
    lengths[0] = rng.uniform(25, 80)
    zigzag = -bearing(azimuth) * rng.uniform(0.02, 0.12)
    bends = rng.normal(0, 0.035, (count, 3)) + rng.normal(0, log_uniform(rng, 0.06, 0.5) / count, 3)
    bends[1:] += np.diff(zigzag, axis=0, prepend=0)[:-1]
    return shoots(
        np.zeros((1, 3)),
        unit(UP + rng.normal(0, 0.09, (1, 3))),
        lengths[None],
        np.array([rng.uniform(5, 9) + 5 * bushiness]),
        rng.uniform(1.6, 3),
        bends=bends[None],
        swelling=rng.uniform(0.05, 0.25),
    )


def _add_vegetative(
    plant: GrownPlant, rng: np.random.Generator, nodes: Nodes, side: Float[np.ndarray, " limbs"]
) -> Axes:
    """Limbs that repeat the main stem. They may rise beside it, or lie nearly level."""
    count, step = len(side), np.arange(_VEGETATIVE_NODES)
    length_mm = plant.main_stem.lengths_mm.sum() * rng.uniform(0.4, 0.9) * scatter(rng, 0.17, count)
    internodes = np.clip(length_mm / rng.uniform(55, 85), 4, _VEGETATIVE_NODES).round()[:, None]
    lengths = (step < internodes) * scatter(rng, 0.25, (count, _VEGETATIVE_NODES))
    lengths *= np.interp(step, [0, 2, _VEGETATIVE_NODES], [1.4, 1, 0.75])
    lengths *= (length_mm / lengths.sum(axis=1))[:, None]
    upturn = UP * (rng.uniform(-0.03, 0.3) * scatter(rng, 0.4, (count, 1)))[..., None]
    angle = np.radians(rng.normal(rng.uniform(40, 78), 10, count).clip(22, 88))
    limbs = shoots(
        nodes.xyz,
        tilted(nodes.direction, bearing(side), angle),
        lengths,
        nodes.radius_mm * rng.uniform(0.4, 0.8, count),
        rng.uniform(1.4, 2.2),
        bends=(rng.normal(0, 0.07, (*lengths.shape, 3)) + upturn) * (step > 0)[:, None],
        swelling=plant.main_stem.swelling + 0.05,
    )
    return plant.add_axes(limbs, nodes.radius_mm, Kind.BRANCH)


def _add_fruiting(
    plant: GrownPlant,
    rng: np.random.Generator,
    nodes: Nodes,
    side: Float[np.ndarray, " branches"],
    size: Float[np.ndarray, " branches"],
    bushiness: float,
) -> Axes:
    """A branch of size 1 is one of the plant's longest; one of size 0 is left out."""
    count, step = len(side), np.arange(_SITES)
    sites = np.clip(
        size * (rng.uniform(1.5, 3.5) + 2 * bushiness) + rng.normal(0, 0.6, count), 1, 5
    )
    lengths = rng.uniform(85, 160) * np.sqrt(size)[:, None] * np.maximum(0.72**step, 0.5)
    lengths *= scatter(rng, 0.25, lengths.shape) * (step < sites.round()[:, None])
    outward = across(nodes.direction, bearing(side) + rng.normal(0, 0.2, (count, 3)))
    angle = np.radians(rng.normal(rng.uniform(38, 75), 11, count).clip(20, 100))
    zigzag = rng.uniform(0.15, 0.55, lengths.shape) * (-1) ** step * rng.choice([-1, 1], (count, 1))
    bends = np.cross(nodes.direction, outward)[:, None] * zigzag[..., None]
    bends += UP * rng.uniform(-0.25, 0.35) + rng.normal(0, 0.1, bends.shape)
    radius_mm = rng.uniform(1.8, 3.4) * np.sqrt(0.25 + 0.75 * size)
    radius_mm = np.minimum(radius_mm, 0.85 * nodes.radius_mm)
    branches = shoots(
        nodes.xyz,
        tilted(nodes.direction, outward, angle),
        lengths,
        radius_mm,
        0.65 * radius_mm,
        bends=bends * (step > 0)[:, None],
        swelling=plant.main_stem.swelling + 0.1,
    )
    return plant.add_axes(branches, nodes.radius_mm, Kind.BRANCH)


def _add_bolls(
    plant: GrownPlant,
    rng: np.random.Generator,
    sites: Nodes,
    node: Int[np.ndarray, " sites"],
    position: Int[np.ndarray, " sites"],
) -> None:
    count = len(node)
    risk = 0.35 * position + node / 25 + rng.normal(0, 0.5, count)
    bolls = np.clip(round(count * rng.uniform(0.3, 0.85)), 1, _MOST_BOLLS)
    kept = risk.argsort().argsort() < bolls
    is_green = rng.random(count) < rng.uniform(-0.2, 0.3)
    age_days = np.where(kept, np.where(is_green, _GREEN_DAYS, _OPEN_DAYS + 1), -1)
    add_fruit(plant, rng, sites, age_days, _OPEN_DAYS, node, position, rng.uniform(0.3, 1))
    add_remnants(plant, rng, sites, ~kept)


def _add_dry_petioles(
    plant: GrownPlant, rng: np.random.Generator, nodes: Nodes, side: Float[np.ndarray, " nodes"]
) -> None:
    count = len(side)
    length_mm = rng.uniform(15, 70, count) * (rng.random(count) < rng.uniform(-0.15, 0.15))
    heading = bearing(side, rng.normal(0, 0.6, count))
    petioles = stalks(rng, nodes.xyz, heading, length_mm, np.full(count, 0.9), sag=0.9)
    plant.add_axes(petioles, nodes.radius_mm)
