"""Where the soil ends and the stem begins."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

from phenojax.scene.planes import noise_of
from phenojax.scene.pots import Pot

_INSIDE = 0.82  # of the wall's distance; the wall and the rim lie beyond
_OUTSIDE = 1.12
_LIP_LEVELS = 3
_CELLS = 16  # across the pot
_MIN_COVER = 0.25
_MAX_SLOPE = 0.7
_LAYER = 0.16  # in radii: the height within which most soil lies
_RELIEF = 0.35  # in radii: the highest mound


@dataclass(frozen=True)
class Soil:
    heights: Float[np.ndarray, " points"]  # of each point above it; NaN for those not near it
    tolerance: float  # the height of its roughness
    up: Float[np.ndarray, "3"]


def split_at_pot(
    upright: Float[np.ndarray, "points 3"], pot: Pot, spacing: float
) -> tuple[Bool[np.ndarray, " points"], Soil | None]:
    """Marks the pot's wall and all from its soil down. The soil may be unseen."""
    radius, heights = pot.radius, upright[:, 2]
    covered = np.zeros(len(upright), bool)
    rows = np.flatnonzero(heights < pot.top + _RELIEF * radius)
    around, height = pot.outline.polar(upright[rows])[0], heights[rows]
    # A lip is a step, which the levels are too coarse to follow.
    span = 2 * _LIP_LEVELS + 1
    widest, narrowest = (
        np.interp(height, pot.levels, extreme(pot.walls, span, mode="nearest"))
        for extreme in (ndimage.maximum_filter1d, ndimage.minimum_filter1d)
    )
    outer, reach = around / widest, around / narrowest
    margin = max(0.04 * radius, 0.7 * spacing)
    within = (outer < _OUTSIDE + margin / radius / 2) & (height < pot.top + margin)
    covered[rows] = within & ((reach > _INSIDE) | (height < pot.levels[0] - 0.1 * radius))

    cell = (upright[rows, :2] - pot.outline.centre) / _half_width(pot) * (_CELLS / 2)
    cell += _CELLS / 2
    inner = reach <= _INSIDE
    field = _soil_field(cell[inner], height[inner], pot, spacing)
    if field is None:
        covered[rows] |= within & (height < min(pot.levels[0] + margin, pot.top - 0.7 * radius))
        return covered, None
    rise = height - ndimage.map_coordinates(field, cell.T - 0.5, order=1, mode="nearest")
    on_soil = inner & (np.abs(rise) < _LAYER * radius)
    rise -= np.median(rise[on_soil])  # the field follows the underside of a thick layer
    tolerance = float(np.clip(3.5 * noise_of(rise[on_soil]), 0.015 * radius, _LAYER * radius))
    covered[rows] |= (rise < tolerance) & (within | (reach < 1))
    above_soil = np.full(len(upright), np.nan)
    above_soil[rows[inner]] = rise[inner]
    return covered, Soil(above_soil, tolerance, pot.up)


def _half_width(pot: Pot) -> float:
    sides = pot.outline.sides
    if sides is None:
        return pot.radius
    return pot.radius / pot.outline.radius * np.linalg.norm(1 / np.linalg.norm(sides[:2], axis=1))


def _soil_field(
    cell: Float[np.ndarray, "points 2"],
    height: Float[np.ndarray, " points"],
    pot: Pot,
    spacing: float,
) -> Float[np.ndarray, "cells cells"] | None:
    """The soil's height on a grid, from the layer that covers most of the pot's opening."""
    radius = pot.radius
    # The floor of a pot that was scanned from below covers it too.
    lowest = max(pot.top - 1.2 * radius, min(pot.levels[0] + 0.2 * radius, pot.top - 0.6 * radius))
    high_enough = height > lowest
    index = cell[high_enough].astype(int).clip(0, _CELLS - 1) @ [_CELLS, 1]
    height = height[high_enough]
    if not len(height):
        return None
    step = _LAYER * radius / 2
    seen = np.zeros((int((height.max() - lowest) / step) + 3, _CELLS**2), bool)
    seen[((height - lowest) / step).astype(int) + 1, index] = True
    cover = (seen[:-2] | seen[1:-1] | seen[2:]).sum(axis=1)
    mouth = _INSIDE * pot.outline.radius * np.median(pot.walls)
    opening = np.pi * (_CELLS / 2 * mouth / _half_width(pot)) ** 2
    if cover.max() < _MIN_COVER * opening:
        return None
    level = lowest + (np.flatnonzero(cover >= 0.85 * cover.max())[0] + 0.5) * step

    # Each cell's lowest points are soil, whatever grows above them.
    near = np.abs(height - level) < _RELIEF * radius
    index, height = index[near], height[near]
    floor = np.full(_CELLS**2, np.inf)
    np.minimum.at(floor, index, height)
    low = height < floor[index] + max(step, spacing)
    count = np.bincount(index[low], minlength=_CELLS**2).reshape(_CELLS, _CELLS)
    field = np.bincount(index[low], height[low], _CELLS**2).reshape(count.shape) / count.clip(1)
    unseen = count == 0
    field = ndimage.median_filter(_filled(field, unseen), 3, mode="nearest")
    # A leaf over unseen soil stands out from the cells around it; a mound rises gently.
    cone = -_MAX_SLOPE * np.hypot(*np.mgrid[-4:5, -4:5]) * 2 * _half_width(pot) / _CELLS
    unseen |= field > ndimage.grey_erosion(field, structure=cone, mode="nearest") + step / 2
    return field if unseen.all() else _filled(field, unseen)


def _filled(
    field: Float[np.ndarray, "cells cells"], unseen: Bool[np.ndarray, "cells cells"]
) -> Float[np.ndarray, "cells cells"]:
    source = ndimage.distance_transform_edt(unseen, return_distances=False, return_indices=True)
    return field[tuple(source)]
