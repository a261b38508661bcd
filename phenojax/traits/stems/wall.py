"""Follows the stem's wall to the apex, through the stalks that crowd there."""

import numpy as np
from jaxtyping import Float

from phenojax.geometry.frame import rotation_to_z
from phenojax.geometry.polylines import fit_line, points_at, unit
from phenojax.traits.stems.centreline import Tube

_MAX_TURN = 0.33  # tangent of the sharpest bend in one stride
_MAX_STRIDES = 60
_STRIDE_DENSITY = 0.55  # of the wall just below; a stride that finds less has left the stem
_END_DENSITY = 0.35
_LONGEST_GAP = 0.1  # of the plant's size


def follow_wall(stem: Tube, points: Float[np.ndarray, "points 3"], step: float) -> Tube:
    """Extends the stem for as long as points lie on a wall of its own radius."""
    back, below = min(step, stem.length / 4), min(3 * step, stem.length / 2)
    last = points_at(stem.line, stem.length - back - np.linspace(below, 0, 4))
    here, direction = last[-1], fit_line(last)[1]
    along, distance = _cylindrical(points - here, direction[None])
    known = distance[(along > -below) & (along < 0) & (distance < 1.6 * stem.radii[-1])]
    if len(known) < 3:
        return stem
    radius = float(np.median(known))
    tolerance = max(0.25 * radius, 3 * np.median(np.abs(known - radius)))
    density = np.count_nonzero(np.abs(known - radius) < tolerance) / below
    look = max(4 * radius, 1.5 * step)

    grid = np.linspace(-_MAX_TURN, _MAX_TURN, 13)
    tilts = np.array([(x, y, 1) for x in grid for y in grid if np.hypot(x, y) <= _MAX_TURN])
    path, radii, trend = [here], [radius], direction
    for _ in range(_MAX_STRIDES):
        offset = points - here
        nearby = offset[np.einsum("ij,ij->i", offset, offset) < (look + 2 * radius) ** 2]
        options = unit(tilts) @ rotation_to_z(trend)
        along, distance = _cylindrical(nearby, options)
        closeness = np.maximum(1 - ((distance - radius) / tolerance) ** 2, 0)
        closeness *= (along > 0) & (along < look)
        best = np.argmax(closeness.sum(axis=1))
        on_wall = closeness[best] > 0
        if on_wall.sum() >= _STRIDE_DENSITY * density * look and on_wall.any():
            direction, stride = options[best], look / 2
            radius += 0.3 * (np.median(distance[best, on_wall]) - radius)
        else:
            stride = _straight_run(offset, direction, radius, tolerance, density)
        here = here + stride * direction
        path.append(here)
        radii.append(radius)
        trend = unit(trend + 0.5 * direction)
        if stride != look / 2 and stride < look:
            break
    start = stem.with_end(stem.length - back, path[0])
    line = np.vstack([start.line[:-2], path])
    return Tube(line, np.append(start.radii[:-2], radii))


def _straight_run(
    offset: Float[np.ndarray, "points 3"],
    direction: Float[np.ndarray, "3"],
    radius: float,
    tolerance: float,
    density: float,
) -> float:
    """How far the wall goes straight on, across any gap that the wall beyond makes up for."""
    along, distance = _cylindrical(offset, direction[None])
    wall = np.sort(
        along[(np.abs(distance - radius) < tolerance) & (along > 0) & (along < _LONGEST_GAP)]
    )
    wall = np.append(0, wall)
    return float(wall[np.argmax(np.arange(len(wall)) - _END_DENSITY * density * wall)])


def _cylindrical(
    offset: Float[np.ndarray, "points 3"], directions: Float[np.ndarray, "axes 3"]
) -> tuple[Float[np.ndarray, "axes points"], Float[np.ndarray, "axes points"]]:
    """Distance along, and from, each axis through the origin."""
    along = directions @ offset.T
    return along, np.sqrt(np.maximum(np.einsum("ij,ij->i", offset, offset) - along**2, 0))
