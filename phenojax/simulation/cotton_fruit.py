"""Cotton's buds, flowers and bolls, each inside three toothed bracts and on a stalk."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from phenojax.core.classes import BOLL, BUD, FLOWER, STEM
from phenojax.simulation.axes import Axes, Nodes
from phenojax.simulation.directions import UP, frames, posed, unit
from phenojax.simulation.draws import scatter
from phenojax.simulation.placement import Leeway
from phenojax.simulation.plant import GrownPlant
from phenojax.simulation.surface import Surface
from phenojax.structure.graph import Kind

BUD_DAYS = 21.0  # from a visible bud to its flower
FLOWER_DAYS = 5.0  # until the wilted petals fall
_BOLL_GROWTH_DAYS = 16.0

_CLINGING_SPLAY = 0.22
_LEEWAY = Leeway(attempts=40, turn=0.15)  # a fruit that is left out would look shed
_HEIGHTS = (0.5 - 0.5 * np.cos(np.linspace(0, np.pi, 15)))[:, None]
_AROUND = np.linspace(0, 2 * np.pi, 31)


@dataclass(frozen=True)
class _Bodies:
    """What the bracts surround, upright on the origin."""

    radius_mm: Float[np.ndarray, "fruits rings columns"]
    height_mm: Float[np.ndarray, "fruits rings columns"]


def add_fruit(
    plant: GrownPlant,
    rng: np.random.Generator,
    nodes: Nodes,
    age_days: Float[np.ndarray, " sites"],
    open_day: float,
    node: Int[np.ndarray, " sites"],
    position: Int[np.ndarray, " sites"],
    weathering: float = 0.0,
) -> None:
    """Adds a fruit at each site whose age is not negative. Bolls open at the age `open_day`.

    `weathering`, up to 1, makes open bolls lumpy and unlike each other, as at harvest in a field.
    """
    count = len(node)
    label = np.array([BUD, FLOWER, BOLL])[np.digitize(age_days, [BUD_DAYS, BUD_DAYS + FLOWER_DAYS])]
    is_open = age_days > open_day
    full_day = BUD_DAYS + FLOWER_DAYS + _BOLL_GROWTH_DAYS
    size = scatter(rng, 0.07, count) * (1.06 - 0.06 * np.minimum(position, 3))
    boll_mm = rng.uniform(34, 54)
    days = [0, BUD_DAYS, BUD_DAYS + FLOWER_DAYS, full_day]
    length = size * np.interp(age_days, days, [4, 17, 0.55 * boll_mm, boll_mm])
    width = length * np.where(label == BUD, 0.6, rng.uniform(0.7, 0.95))
    length = np.where(label == FLOWER, size * rng.uniform(40, 58), length)
    bloom = np.interp(age_days - BUD_DAYS, [0, 1, 2.5, FLOWER_DAYS], [0.5, 1.25, 0.9, 0.35])
    width = np.where(label == FLOWER, length * bloom, width)
    width = np.where(is_open, length * rng.uniform(1.2, 1.55, count), width)
    if weathering:
        length *= scatter(rng, 0.16 * weathering, count) * (1 + 0.25 * weathering * is_open)
        width *= scatter(rng, 0.16 * weathering, count) * (1 - 0.12 * weathering * is_open)
    bodies = _bodies(rng, label, is_open, length, width, weathering)

    bract_mm = size * rng.uniform(28, 44) * np.interp(age_days, [0, BUD_DAYS], [0.33, 1])
    girth_mm = np.where(
        label == BOLL, np.maximum(0.5 * width + 0.5, 0.3 * bract_mm), 0.3 * bract_mm
    )
    girth_mm *= np.where(is_open, 0.7, 1)  # the cotton spills over its dry bracts
    closure = np.select([label == BUD, label == FLOWER, is_open], [0.85, -0.2, -0.1], 0.15)
    splay = rng.exponential(rng.uniform(0.03, 0.2), (3, count)).clip(max=0.7)
    bract_mm *= np.where(is_open, 0.5, 1)
    bracts, bract_inset = _bracts(rng, bract_mm, girth_mm, closure, splay)

    hanging = rng.uniform(0.1, 1.3) - 0.5 * is_open[:, None]
    heading = unit(0.6 * nodes.direction + UP * hanging + rng.normal(0, 0.4, (count, 3)))
    stalk_mm = nodes.radius_mm + rng.uniform(7, 18) * scatter(rng, 0.25, count) * (
        0.3 + girth_mm / 22
    )
    stalk_radii = (0.6 + girth_mm / 14)[:, None] * [0.85, 1.25]
    stalks = Axes(nodes.xyz, heading[:, None], stalk_mm[:, None], stalk_radii)
    frame, origin = frames(heading, rng.normal(size=(count, 3))), stalks.joints[:, -1]

    body_grid = posed(_revolved(bodies.radius_mm, _AROUND, bodies.height_mm), frame, origin)
    is_flower = label == FLOWER
    inset = np.where(is_flower[:, None, None], 1 - _HEIGHTS, 1) * width[:, None, None] / 4
    # Bracts that lie against a green boll hide it, and their own inner face, from any scanner.
    clinging = (label == BOLL) & ~is_open & (splay < _CLINGING_SPLAY)
    low = bodies.height_mm[:, 1:, 1::2] < 0.42 * bract_mm[:, None, None]
    hidden = low & np.repeat(clinging.T, len(_AROUND) // 6, axis=1)[:, None]
    body = Surface.from_grid(body_grid, inset, label, is_sheet=is_flower, hidden=hidden)
    pieces = [body, stalks.surface(STEM)]
    for grid, clings in zip(bracts, clinging, strict=True):
        inset = np.where(clings[:, None, None], girth_mm[:, None, None], bract_inset)
        pieces.append(Surface.from_grid(posed(grid, frame, origin), inset, label, is_sheet=~clings))
    surface = Surface.join(pieces)
    section = np.pi * (bodies.radius_mm[..., :-1] ** 2).mean(axis=2)
    volume = np.trapezoid(section, bodies.height_mm.mean(axis=2), axis=1)
    plant.add(
        surface.select(age_days[surface.part] >= 0),
        nodes.xyz,
        stalk_mm + 2,
        _LEEWAY,
        label,
        (stalks, Kind.FRUIT_STALK),
        length_mm=np.ptp(bodies.height_mm, axis=(1, 2)),
        width_mm=_caliper_width(bodies.radius_mm),
        volume_mm3=np.where(label == BOLL, volume, np.nan),
        node=node,
        position=position,
    )


def _bodies(
    rng: np.random.Generator,
    label: Int[np.ndarray, " fruits"],
    is_open: Bool[np.ndarray, " fruits"],
    length_mm: Float[np.ndarray, " fruits"],
    width_mm: Float[np.ndarray, " fruits"],
    weathering: float,
) -> _Bodies:
    """Pointed ovoids for buds and green bolls, lobed puffs for open bolls, funnels for flowers."""
    each = (len(label), 1, 1)
    is_flower, is_open = (label == FLOWER).reshape(each), is_open.reshape(each)
    point = np.where(is_open, 0.4, rng.uniform(0.48, 0.75) * scatter(rng, 0.08, each))
    ovoid = _HEIGHTS ** np.where(is_open, 0.6, 0.45) * (1 - _HEIGHTS) ** point
    funnel = 0.25 * _HEIGHTS**0.4 + 0.75 * _HEIGHTS ** rng.uniform(1, 2.2, each)
    profile = np.where(is_flower, funnel, ovoid / ovoid.max(axis=1, keepdims=True))
    chambers = np.where(is_flower, 5, rng.integers(3, 6, each))
    groove = 1 - np.abs(np.cos(chambers * _AROUND / 2))
    depth = np.select([is_open, is_flower], [0.4 - 0.22 * weathering, 0.12], 0.04) * scatter(
        rng, 0.2, each
    )
    lumps = np.zeros((len(label), len(_HEIGHTS), len(_AROUND)))
    for waves in (1, 2, 3):
        lumps += np.sin(waves * _AROUND + rng.normal(0, 5, each) * (_HEIGHTS + 1))
    lumps *= np.where(is_open, 0.06 + 0.08 * weathering, 0.018)
    notch = np.where(is_flower, 0.2 * groove * _HEIGHTS**2, 0)
    return _Bodies(
        profile * (1 - depth * groove + lumps) * width_mm.reshape(each) / 2,
        _HEIGHTS * (1 - notch) * length_mm.reshape(each),
    )


def _bracts(
    rng: np.random.Generator,
    length_mm: Float[np.ndarray, " fruits"],
    girth_mm: Float[np.ndarray, " fruits"],
    closure: Float[np.ndarray, " fruits"],
    splay: Float[np.ndarray, "3 fruits"],
) -> tuple[Float[np.ndarray, "3 fruits rows columns 3"], Float[np.ndarray, "fruits rows columns"]]:
    """Three bracts around each fruit, and their inset. At a `closure` of 1 their tips meet."""
    each = (3, len(length_mm), 1, 1)
    length, girth = length_mm[:, None, None], girth_mm[:, None, None]
    along = np.array([0, 0.06, 0.16, 0.32, 0.55, 0.8, 1])[:, None]
    side = np.linspace(-1, 1, 13)
    teeth = 1 - rng.uniform(0.05, 0.3, (*each[:3], 13)) * (np.arange(13) % 2)
    reach = along * (1 - 0.45 * side**2) * np.where(along == 1, teeth, np.minimum(teeth + 0.15, 1))
    reach = reach * scatter(rng, 0.15, each)
    # Where two bracts meet they stand out as a wing, with an ear that hangs below the base.
    wing = rng.uniform(0.1, 0.5) * scatter(rng, 0.45, each) * np.abs(side) ** 3
    flare = splay.reshape(each) * reach**1.5
    spread = np.sqrt(np.minimum(along / 0.2, 1))
    radius = girth * spread * (1 + wing) * (1 - closure[:, None, None] * reach**1.5)
    height = length * (reach * (1 - 0.6 * flare) - spread * (0.08 + 0.35 * wing))
    angle = (np.arange(3).reshape(3, 1, 1, 1) + 0.5 + 0.495 * side) * 2 * np.pi / 3
    inset = 0.2 * length * (1 - side**2) * (1 - along**2)
    return _revolved(radius + length * flare, angle, height), inset


def _revolved(
    radius: Float[np.ndarray, "*grid"],
    angle: Float[np.ndarray, "..."],
    height: Float[np.ndarray, "*grid"],
) -> Float[np.ndarray, "*grid 3"]:
    return np.stack([radius * np.cos(angle), radius * np.sin(angle), height], axis=-1)


def _caliper_width(
    radius_mm: Float[np.ndarray, "fruits rings columns"],
) -> Float[np.ndarray, " fruits"]:
    reach = (radius_mm.max(axis=1)[:, None] * np.cos(_AROUND - _AROUND[:, None])).max(axis=2)
    half = len(_AROUND) // 2
    return (reach[:, :half] + reach[:, half:-1]).max(axis=1)
