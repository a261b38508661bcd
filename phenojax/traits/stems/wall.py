"""Follows the stem's wall to the apex, through the stalks that crowd there."""

import numpy as np
from jaxtyping import Float

from phenojax.geometry.frame import rotation_to_z
from phenojax.geometry.polylines import fit_line, points_at, unit
from phenojax.traits.stems.centreline import Tube

_MAX_TURN = 0.3  # tangent of the sharpest bend in one stride
_MAX_STRIDES = 50
_LOOK_RADII = 8
_TOLERANCE = 0.25  # of the radius
_MIN_DENSITY = 0.35  # of the wall just below; where there is less, the stem has ended
_INSIDE_COST = 1.5  # a stem is hollow, so a point inside it belongs to a stalk that crosses
_TURN_COST = 0.3
_PATIENCE = 0.06  # of the plant's size: how far to look for more wall beyond the best end
_ADAPT = 0.3


def follow_wall(stem: Tube, points: Float[np.ndarray, "points 3"], step: float) -> Tube:
    """Extends the stem for as long as points lie on a wall of its own radius.

    Each stride takes the direction with the most wall ahead. The stem ends where the wall found,
    less what so long a stem should have, is greatest; so a gap or a knot does not stop it.
    """
    back, below = min(step, stem.length / 4), min(4 * step, stem.length / 2)
    last = points_at(stem.line, stem.length - back - np.linspace(below, 0, 4))
    here, trend = last[-1], fit_line(last)[1]
    points = points[np.linalg.norm(points - here, axis=1) < 0.4]
    along, distance = _cylindrical(points - here, trend[None])
    known = distance[(along > -below) & (along < 0) & (distance < 1.6 * stem.radii[-1])]
    if len(known) < 3:
        return stem
    radius = float(np.median(known))
    tolerance = max(_TOLERANCE * radius, 2.5 * np.quantile(np.abs(known - radius), 0.4))
    density = np.count_nonzero(np.abs(known - radius) < tolerance) / below
    look = max(_LOOK_RADII * radius, 1.5 * step)
    stride = look / 3

    grid = np.linspace(-_MAX_TURN, _MAX_TURN, 15)
    tilts = np.array([(x, y, 1) for x in grid for y in grid if np.hypot(x, y) <= _MAX_TURN])
    turn_cost = _TURN_COST * density * look * np.hypot(*tilts[:, :2].T)
    path, gained, best, best_length = [here], 0.0, 0.0, 0.0
    for count in range(_MAX_STRIDES):
        offset = points - path[-1]
        offset = offset[np.einsum("ij,ij->i", offset, offset) < (look + 2 * radius) ** 2]
        options = unit(tilts) @ rotation_to_z(trend)
        along, distance = _cylindrical(offset, options)
        misfit = (distance - radius) / tolerance
        closeness = np.maximum(1 - misfit**2, 0) * ((along > 0) & (along < look))
        choice = np.argmax(closeness.sum(axis=1) - turn_cost)

        passed = (along[choice] > 0) & (along[choice] <= stride) & (misfit[choice] < 1)
        order = np.argsort(along[choice, passed])
        along, misfit = along[choice, passed][order], misfit[choice, passed][order]
        votes = np.where(misfit > -1, 1, -_INSIDE_COST)
        surplus = gained + np.cumsum(votes) - _MIN_DENSITY * density * along
        if surplus.max(initial=-np.inf) > best:
            best, best_length = surplus.max(), count * stride + along[np.argmax(surplus)]
            radius += _ADAPT * tolerance * min(np.median(misfit), 0.1)  # it tapers
        gained += votes.sum() - _MIN_DENSITY * density * stride
        path.append(path[-1] + stride * options[choice])
        trend = unit(trend + options[choice])
        if count * stride > best_length + _PATIENCE:
            break
    found = points_at(np.array(path), np.append(np.arange(0, best_length, stride), best_length))
    start = stem.with_end(stem.length - back, here)
    return Tube(
        np.vstack([start.line[:-2], found]), np.append(start.radii[:-2], [radius] * len(found))
    )


def _cylindrical(
    offset: Float[np.ndarray, "points 3"], directions: Float[np.ndarray, "axes 3"]
) -> tuple[Float[np.ndarray, "axes points"], Float[np.ndarray, "axes points"]]:
    """Distance along, and from, each axis through the origin."""
    along = directions @ offset.T
    return along, np.sqrt(np.maximum(np.einsum("ij,ij->i", offset, offset) - along**2, 0))
