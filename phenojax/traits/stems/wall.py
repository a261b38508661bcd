"""Follows the stem's wall to the apex, through the stalks that crowd there."""

import numpy as np
from jaxtyping import Float

from phenojax.geometry.frame import rotation_to_z
from phenojax.geometry.polylines import fit_line, points_at, unit
from phenojax.traits.stems.centreline import Centreline

_MAX_TURN = 0.3  # tangent of the sharpest bend in one stride
_MAX_STRIDES = 50
_LONGEST_RUN = 0.3  # of the plant's size
_LOOK_RADII = 8  # how far ahead each stride looks
_TOLERANCE = 0.25  # of the radius
_MIN_DENSITY = 0.35  # of the wall just below; where there is less, the stem has ended
_INSIDE_COST = 1.5  # a stem is hollow, so a point inside it belongs to a stalk that crosses
_TURN_COST = 0.3  # of a full look's wall, per radian
_PATIENCE = 0.06  # of the plant's size: how far to look for more wall beyond the best end
_ADAPT = 0.3  # share of a stride's change in radius that is taken up
_MAX_SEARCH_POINTS = 500
_DISC = np.array([(x, y, 0) for x in range(-3, 4) for y in range(-3, 4) if x * x + y * y <= 10]) / 3


def follow_wall(stem: Centreline, points: Float[np.ndarray, "points 3"], step: float) -> Centreline:
    """Extends the stem for as long as points lie on a wall of its own radius.

    Each stride takes the direction with the most wall ahead. The stem ends where the wall found,
    less what so long a stem should have, is greatest; so a gap or a knot does not stop it.
    """
    back, below = min(step, stem.length / 4), min(4 * step, stem.length / 2)
    last = points_at(stem.line, stem.length - back - np.linspace(below, 0, 4))
    here, trend = last[-1], fit_line(last)[1]
    points = points[np.abs(points - here).max(axis=1) < _LONGEST_RUN]
    along, distance = _cylindrical(points - here, trend[None])
    known = distance[(along > -below) & (along < 0) & (distance < 1.6 * stem.radii[-1])]
    if len(known) < 3:
        return stem
    radius = float(np.median(known))
    tolerance = max(_TOLERANCE * radius, 2.5 * np.quantile(np.abs(known - radius), 0.4))
    density = np.count_nonzero(np.abs(known - radius) < tolerance) / below
    look = max(_LOOK_RADII * radius, 1.5 * step)
    stride = look / 3

    path, gained, best, best_length = [here], 0.0, 0.0, 0.0
    for count in range(_MAX_STRIDES):
        offset = points - path[-1]
        offset = offset[np.einsum("ij,ij->i", offset, offset) < (look + 2 * radius) ** 2]
        direction = _towards_wall(offset, trend, radius, tolerance, look, density)
        (along,), (distance,) = _cylindrical(offset, direction[None])
        passed = np.flatnonzero((along > 0) & (along <= stride) & (distance < radius + tolerance))
        passed = passed[np.argsort(along[passed])]
        along, misfit = along[passed], (distance[passed] - radius) / tolerance
        votes = np.where(misfit > -1, 1, -_INSIDE_COST)
        surplus = gained + np.cumsum(votes) - _MIN_DENSITY * density * along
        if surplus.max(initial=-np.inf) > best:
            best, best_length = surplus.max(), count * stride + along[np.argmax(surplus)]
            radius += _ADAPT * tolerance * min(np.median(misfit), 0.1)  # it tapers
        gained += votes.sum() - _MIN_DENSITY * density * stride
        path.append(path[-1] + stride * direction)
        trend = unit(trend + direction)
        if count * stride > best_length + _PATIENCE:
            break
    found = points_at(np.array(path), np.append(np.arange(0, best_length, stride), best_length))
    start = stem.with_end(stem.length - back, here)
    return Centreline(
        np.vstack([start.line[:-2], found]), np.append(start.radii[:-2], [radius] * len(found))
    )


def _towards_wall(
    offset: Float[np.ndarray, "points 3"],
    trend: Float[np.ndarray, "3"],
    radius: float,
    tolerance: float,
    look: float,
    density: float,
) -> Float[np.ndarray, "3"]:
    """The direction with the most wall within `look`, from a coarse and then a fine search."""
    offset = offset[offset @ trend > -radius]
    every = 1 + len(offset) // _MAX_SEARCH_POINTS
    turn = rotation_to_z(trend)
    offset, tilt = offset[::every] @ turn.T, np.array([0.0, 0.0, 1.0])
    for reach in (_MAX_TURN, _MAX_TURN / 5):
        tilts = tilt + reach * _DISC
        along, distance = _cylindrical(offset, unit(tilts))
        closeness = np.maximum(1 - ((distance - radius) / tolerance) ** 2, 0)
        wall = every * (closeness * ((along > 0) & (along < look))).sum(axis=1)
        tilt = tilts[np.argmax(wall - _TURN_COST * density * look * np.hypot(*tilts[:, :2].T))]
    return unit(tilt) @ turn


def _cylindrical(
    offset: Float[np.ndarray, "points 3"], directions: Float[np.ndarray, "axes 3"]
) -> tuple[Float[np.ndarray, "axes points"], Float[np.ndarray, "axes points"]]:
    """Distance along, and from, each axis through the origin."""
    along = directions @ offset.T
    return along, np.sqrt(np.maximum(np.einsum("ij,ij->i", offset, offset) - along**2, 0))
