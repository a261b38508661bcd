"""Leaf blades: a flat outline, then folded, cupped, curled, twisted and wrinkled."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from phenojax.core.classes import LEAF
from phenojax.simulation.directions import bearing, posed
from phenojax.simulation.draws import scatter
from phenojax.simulation.placement import Leeway, Placement
from phenojax.simulation.plant import GrownPlant
from phenojax.simulation.surface import Surface

_LEEWAY = Leeway(attempts=13, turn=0.13, shrink=0.95)
_JOINT_MM = 2.5

# Half of a cotton leaf as seen from the petiole: the middle lobe's tip, then sinuses and the
# tips of two more lobes in turn, the basal ear, and the notch.
_LOBE_ANGLES = np.radians([0, 25, 47, 73, 96, 122, 148, 168])
_LOBED_RADII = np.array([1.0, 0.52, 0.88, 0.50, 0.68, 0.46, 0.42, 0.12])
_UNLOBED_RADII = np.array([1.0, 0.78, 0.70, 0.61, 0.55, 0.49, 0.41, 0.13])
_PLEATS = np.array([0, 1, 0, 0.8, 0, 0.3, 0.2, 0.4])


@dataclass(frozen=True)
class Outlines:
    """Flat blades of length 1 that attach at the origin and point along x."""

    x: Float[np.ndarray, "blades rows columns"]
    y: Float[np.ndarray, "blades rows columns"]
    relief: Float[np.ndarray, "blades rows columns"]
    inset: Float[np.ndarray, "blades rows columns"]


@dataclass(frozen=True)
class Posture:
    """How one plant holds its blades, in radians; each blade varies around it."""

    pitch: float  # of the midrib at its base, above the horizontal
    curl: float  # downwards, from base to tip
    fold: float  # of each half at the midrib, upwards
    cup: float  # of each half from midrib to edge, upwards
    disorder: float  # spread of pitch and roll between blades
    wrinkle: float  # height of the waves, as a share of the length


def ovate_outlines(rng: np.random.Generator, aspect: Float[np.ndarray, " blades"]) -> Outlines:
    """Soybean leaflets, lanceolate to round; `aspect` is width over length."""
    count = len(aspect)
    along = (0.5 - 0.5 * np.cos(np.linspace(0, np.pi, 13)))[:, None]
    side = np.linspace(1, -1, 9)
    base, tip = rng.uniform([0.5, 0.5], [0.8, 0.85], (count, 1, 1, 2)).transpose(3, 0, 1, 2)
    half_width = along**base * (1 - along) ** (tip + np.maximum(0.6 - aspect, 0)[:, None, None])
    half_width *= aspect[:, None, None] / 2 / half_width.max(axis=1, keepdims=True)
    y = half_width * (side + rng.normal(0, 0.06, (count, 1, 1)) * side**2)
    return Outlines(along + 0 * y, y, 0 * y, half_width * (1 - side**2) * 0.7)


def lobed_outlines(rng: np.random.Generator, lobing: Float[np.ndarray, " blades"]) -> Outlines:
    """Cotton leaves: heart-shaped at a `lobing` of 0, with three or five deep lobes at 1."""
    count = len(lobing)
    depth = np.repeat(lobing[:, None], len(_LOBE_ANGLES), axis=1)
    depth[:, 3:] *= rng.choice([0.15, 1.0], (count, 1))  # three lobes, or five
    half = _UNLOBED_RADII + depth * (_LOBED_RADII - _UNLOBED_RADII)
    mirror = np.abs(np.arange(-7, 8))
    radius = half[:, mirror] * scatter(rng, 0.06, (count, 15))
    angle = _LOBE_ANGLES[mirror] * np.sign(np.arange(7, -8, -1)) + rng.normal(0, 0.03, (count, 15))
    pleat = (depth * _PLEATS)[:, mirror] * rng.normal(0.05, 0.12, (count, 15))
    radius, angle, pleat = (_with_midpoints(each)[:, None] for each in (radius, angle, pleat))
    ring = np.array([0, 0.25, 0.48, 0.68, 0.86, 1])[:, None]
    x, y = ring * radius * np.cos(angle), ring * radius * np.sin(angle)
    length = np.ptp(x, axis=(1, 2), keepdims=True)
    inset = (1 - ring**2) * np.minimum(radius, 0.55) * 0.6
    return Outlines(x / length, y / length, pleat * ring**2 / length, inset / length)


def strap_outlines(
    rng: np.random.Generator,
    aspect: Float[np.ndarray, " blades"],
    foot: Float[np.ndarray, " blades"],
) -> Outlines:
    """The blades of grasses. `foot` is the width at the collar, as a share of the greatest."""
    along, side = np.linspace(0, 1, 25)[:, None] ** 1.2, np.linspace(1, -1, 7)
    widest = rng.uniform(0.3, 0.6) * scatter(rng, 0.1, (len(aspect), 1, 1))
    rising = 1 - (1 - foot[:, None, None]) * np.maximum(1 - along / widest, 0) ** 1.5
    falling = 1 - (np.maximum(along - widest, 0) / (1 - widest)) ** rng.uniform(1.8, 3.2)
    half_width = aspect[:, None, None] / 2 * rising * falling
    y = half_width * side
    waves = rng.uniform(15, 45, (len(aspect), 1, 1)) * along + 2 * np.sign(side)
    relief = rng.uniform(0, 0.4) * half_width * side**2 * np.sin(waves)
    return Outlines(along + 0 * y, y, relief, half_width * (1 - side**2) * 0.7)


def add_blades(
    plant: GrownPlant,
    rng: np.random.Generator,
    outlines: Outlines,
    posture: Posture,
    anchor: Float[np.ndarray, "blades 3"],
    azimuth: Float[np.ndarray, " blades"],
    length_mm: Float[np.ndarray, " blades"],
    node: Int[np.ndarray, " blades"],
    youth: Float[np.ndarray, " blades"],
    joint_mm: Float[np.ndarray, " blades"] | float = _JOINT_MM,
) -> Placement:
    """Adds a leaf for each length above zero. At a `youth` of 1 it is still folded and upright.

    Within `joint_mm` of its anchor, it may run into other parts.
    """
    count = len(anchor)
    pitch = rng.normal(posture.pitch + 0.7 * youth, posture.disorder)
    roll = rng.normal(0, posture.disorder, (count, 1))
    forward, level = bearing(azimuth, pitch), bearing(azimuth + np.pi / 2)
    left = level * np.cos(roll) + np.cross(forward, level) * np.sin(roll)
    frame = np.stack([forward, left, np.cross(forward, left)], axis=1)
    size = length_mm[:, None, None]
    grid = posed(_shaped(rng, outlines, posture, youth) * size[..., None], frame, anchor)
    return plant.add(
        Surface.from_grid(grid, outlines.inset * size, LEAF, is_sheet=True),
        anchor,
        joint_mm - 0.6 * length_mm * outlines.x.min(axis=(1, 2)),  # a petiole lies in the notch
        _LEEWAY,
        LEAF,
        length_mm=length_mm,
        width_mm=length_mm * np.ptp(outlines.y, axis=(1, 2)),
        node=node,
    )


def _shaped(
    rng: np.random.Generator,
    outlines: Outlines,
    posture: Posture,
    youth: Float[np.ndarray, " blades"],
) -> Float[np.ndarray, "blades rows columns 3"]:
    x, y = outlines.x, outlines.y
    each = (len(x), 1, 1)
    relief = outlines.relief.copy()
    for waves in (5.0, 9.0):
        along, sideways, phase = rng.normal(0, waves, (3, *each))
        relief += posture.wrinkle * 10 / waves * np.sin(along * x + sideways * y + phase) * abs(y)
    fold = rng.normal(posture.fold, 0.15, each) + youth[:, None, None] ** 2
    cup = rng.normal(posture.cup, 0.3, each) / np.abs(y).max(axis=(1, 2), keepdims=True)
    y, z = _bent(np.abs(y), relief, fold, cup)
    y *= np.sign(outlines.y)
    twist = rng.normal(0, posture.disorder, each) * x
    y, z = y * np.cos(twist) - z * np.sin(twist), y * np.sin(twist) + z * np.cos(twist)
    curl = posture.curl * scatter(rng, 0.35, each) * (1 - 0.7 * youth[:, None, None])
    x, z = _bent(x, z, 0.0, -curl * (x > 0))
    return np.stack([x, y, z], axis=-1)


def _bent(
    distance: Float[np.ndarray, "*grid"],
    height: Float[np.ndarray, "*grid"],
    start_angle: Float[np.ndarray, "..."] | float,
    curvature: Float[np.ndarray, "..."],
) -> tuple[Float[np.ndarray, "*grid"], Float[np.ndarray, "*grid"]]:
    """Rolls a straight line into an arc of the same length, with heights kept normal to it."""
    turn = curvature * distance
    chord = distance * np.sinc(turn / (2 * np.pi))
    return (
        chord * np.cos(start_angle + turn / 2) - height * np.sin(start_angle + turn),
        chord * np.sin(start_angle + turn / 2) + height * np.cos(start_angle + turn),
    )


def _with_midpoints(knots: Float[np.ndarray, "blades knots"]) -> Float[np.ndarray, "blades more"]:
    doubled = np.repeat(knots, 2, axis=1)
    return (doubled[:, :-1] + doubled[:, 1:]) / 2
