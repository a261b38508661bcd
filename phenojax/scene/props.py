"""What a plant stands in, on and before: its pot, the table and the walls."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from phenojax.geometry.downsampled import Downsampled, clusters, size_of
from phenojax.geometry.frame import principal_axes, rotation_to_z
from phenojax.scene.outlines import SECTORS, sector_of
from phenojax.scene.planes import Plane, clear_of, find_planes
from phenojax.scene.pots import Pot, find_pot, look_closer, pot_from_above, turning_axes
from phenojax.scene.soil import split_at_pot

_SCENE_POINTS = 8000
_MIN_STANDING = 30
_LOW = 0.5  # of the height of what stands on the table
_AROUND_POT = 1.3  # of the wall's distance
_MIN_LEVELS = 3
_CLOSED = 0.75
_MIN_WALL = 0.5  # in radii
_LEVEL = np.cos(np.radians(20))


@dataclass(frozen=True)
class Props:
    planes: list[Plane]  # the table among them
    table: Plane | None
    pot: Pot | None
    spacing: float  # of the points in which they were found


def find_props(
    points: Float[np.ndarray, "points 3"],
    up: Float[np.ndarray, "3"] | None,
    likely_axes: Float[np.ndarray, "axes 3"],
) -> Props:
    """If `up` is not known, `likely_axes` are the first that a pot is looked for around."""
    whole = surface = Downsampled.of(points, _SCENE_POINTS)
    planes, regions = find_planes(whole)
    flat_normals = [plane.normal for plane, _ in regions]
    standing = whole.solid & clear_of(planes, whole.points)
    if standing.sum() < _MIN_STANDING:
        return Props(planes, None, None, whole.spacing)
    if standing.sum() < 0.4 * _SCENE_POINTS < len(whole.points):  # the room used up the points
        surface = Downsampled.of(points[clear_of(planes, points)], _SCENE_POINTS // 2)
        standing = surface.solid

    table = _table_among(planes, surface.points[standing], surface.spacing, up)
    known = table.normal if table else up
    turning = turning_axes(surface, standing)
    if known is None:
        long_axis = principal_axes(surface.points[standing])[1][0]
        axes = [*likely_axes, *turning, *flat_normals[:2], long_axis]
    else:
        axes = [known, *(a * np.sign(a @ known) for a in turning if abs(a @ known) > _LEVEL)]
    pot = find_pot(surface, standing, axes, signed=known is not None)
    if table and not pot:  # a small pot takes a closer look at what is near the table
        tall = np.quantile(table.heights(surface.points[standing]), 0.95)
        low = points[(table.heights(points) < _LOW * tall) & clear_of(planes, points)]
        if len(low) > _MIN_STANDING:
            surface = Downsampled.of(low, _SCENE_POINTS // 2)
            pot = find_pot(surface, surface.solid, [table.normal], signed=True)
    if pot and (table or _is_borne_out(pot, surface)):
        pot = look_closer(pot, points[clear_of(planes, points)], keep_axis=table is not None)
        return Props(planes, table, pot, surface.spacing)

    if planes:  # they may be a square pot's sides, or a pot's soil
        pot = find_pot(whole, whole.solid, flat_normals if up is None else [up], up is not None)
        if pot and len(pot.levels) >= _MIN_LEVELS:  # fewer are the edge of a turntable
            planes = [plane for plane in planes if not _is_part_of(pot, plane)]
            table = next((plane for plane in planes[::-1] if plane.normal @ pot.up > _LEVEL), None)
            return Props(planes, table, pot, whole.spacing)
    pot = next(filter(None, (pot_from_above(whole, region, up) for region in regions[:3])), None)
    if not pot and len(planes) == 1 and _is_leaf(planes[0], whole):
        return Props([], None, None, whole.spacing)
    return Props(planes, table, pot, whole.spacing)


def _is_leaf(plane: Plane, surface: Downsampled) -> bool:
    """A table surrounds what stands on it. A blade meets its stalk at the edge."""
    points = surface.points[surface.solid]
    heights = plane.heights(points)
    level = points @ rotation_to_z(plane.normal)[:2].T
    rise = heights - 2 * plane.tolerance
    foot = level[(rise > 0) & (rise < 4 * surface.spacing)]
    if not len(foot):
        return False
    x, y = (level[np.abs(heights) <= plane.tolerance] - np.median(foot, axis=0)).T
    away = np.hypot(x, y) > np.median(np.hypot(x, y)) / 2
    return len(np.unique(sector_of(x[away], y[away]))) < _CLOSED * SECTORS


def _is_part_of(pot: Pot, plane: Plane) -> bool:
    centre = plane.centre[None] @ pot.rotation.T
    is_under = plane.normal @ pot.up > _LEVEL and centre[0, 2] < (pot.levels[0] + pot.top) / 2
    return bool(pot.reach(centre)[0] < _AROUND_POT and not is_under)


def _is_borne_out(pot: Pot, surface: Downsampled) -> bool:
    """The edge of an arched leaf is a ragged ring too, but an open one with no wall and no soil."""
    if pot.is_clear or np.ptp(pot.levels) > _MIN_WALL * pot.radius:
        return True
    upright = surface.points @ pot.rotation.T
    rim = upright[(np.abs(pot.reach(upright) - 1) < 0.15) & (upright[:, 2] <= pot.top)]
    is_closed = len(np.unique(pot.outline.polar(rim)[1])) > _CLOSED * SECTORS
    return is_closed or split_at_pot(upright, pot, surface.spacing)[1] is not None


def _table_among(
    planes: list[Plane],
    standing: Float[np.ndarray, "points 3"],
    spacing: float,
    up: Float[np.ndarray, "3"] | None,
) -> Plane | None:
    """The plane that the main object touches most."""
    if up is not None:
        planes = [plane for plane in planes if plane.normal @ up > _LEVEL]
    if not planes:
        return None
    main = standing[clusters(standing, max(0.1 * size_of(standing), 3 * spacing)) == 0]
    reach = 3 * spacing + 0.03 * size_of(main)
    touching = [np.count_nonzero(p.heights(main) < p.tolerance + reach) for p in planes]
    return planes[int(np.argmax(touching))] if max(touching) else None
