"""Centres a rough path in the tube of points around it, and carries it to both ends."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.ndimage import gaussian_filter1d, median_filter

from phenojax.geometry.circles import robust_circles
from phenojax.geometry.neighbours import nearest
from phenojax.geometry.polylines import (
    arc_lengths,
    cross_sections,
    fit_line,
    points_at,
    resample,
    unit,
)

_PASSES = 3
_MAX_POINTS = 12_000
_MIN_SECTION_POINTS = 8
_END_SECTORS = 8


@dataclass(frozen=True)
class Tube:
    line: Float[np.ndarray, "vertices 3"]
    radii: Float[np.ndarray, " vertices"]

    @property
    def length(self) -> float:
        return float(arc_lengths(self.line)[-1])

    def radius_at(self, along: Float[np.ndarray, " places"]) -> Float[np.ndarray, " places"]:
        return np.interp(along, arc_lengths(self.line), self.radii)

    def even(self, spacing: float) -> "Tube":
        line = resample(self.line, spacing)
        return Tube(line, self.radius_at(np.linspace(0, self.length, len(line))))


def centre_tube(rough: Tube, points: Float[np.ndarray, "points 3"], step: float) -> Tube:
    """The axis of circles fitted along the path: unlike centroids, they ignore a hidden side."""
    radii = median_filter(rough.radii, 9, mode="mirror")
    tube = Tube(_smoothed(rough.line, 1.5), radii).even(step)
    distance, vertex = nearest(tube.line, points, 1)
    points = points[distance[:, 0] < 3 * tube.radii[vertex[:, 0]] + 3 * step]
    thinned = points[:: 1 + len(points) // _MAX_POINTS]
    for _ in range(_PASSES):
        tube = _recentred(tube, thinned, step)
    tube = _ended(tube, points, step)
    tube = _ended(Tube(tube.line[::-1], tube.radii[::-1]), points, step)
    return Tube(tube.line[::-1], tube.radii[::-1])


def _smoothed(
    line: Float[np.ndarray, "vertices 3"], sigma: float
) -> Float[np.ndarray, "vertices 3"]:
    margin = int(4 * sigma) + 1
    padded = np.pad(line, ((margin, margin), (0, 0)), mode="reflect", reflect_type="odd")
    return gaussian_filter1d(padded, sigma, axis=0)[margin:-margin]


def _recentred(tube: Tube, points: Float[np.ndarray, "points 3"], step: float) -> Tube:
    count = len(tube.line)
    tangents = unit(np.gradient(_smoothed(tube.line, 1), axis=0))
    planes = cross_sections(tangents)
    section = nearest(tube.line, points, 1)[1][:, 0]
    offset = points - tube.line[section]
    flat = np.einsum("ijk,ik->ij", planes[section], offset)
    inside = np.linalg.norm(flat, axis=1) < 2 * tube.radii[section] + step / 3
    inside &= np.abs(np.einsum("ij,ij->i", offset, tangents[section])) < step
    flat, section = flat[inside], section[inside]
    sizes = np.bincount(section, minlength=count)

    centres, radii, on_circle = robust_circles(flat, section, tube.radii)
    seen = sizes >= _MIN_SECTION_POINTS
    good = seen & (on_circle > 0.6) & (np.abs(radii / tube.radii - 1) < 0.35)
    if good.sum() >= max(3, seen.sum() / 2):
        line = (tube.line + np.einsum("ij,ijk->ik", centres, planes))[good]
        return Tube(
            _with_ends(line, tube.line),
            np.pad(median_filter(radii[good], 5, mode="mirror"), 1, "edge"),
        ).even(step)
    # Too noisy or too sparse to show a ring: the middle of the points is the best there is.
    middles = np.column_stack([np.bincount(section, column, count) for column in flat.T])
    line = tube.line + np.einsum("ij,ijk->ik", middles / np.maximum(sizes, 1)[:, None], planes)
    return Tube(_smoothed(line, 1.2), tube.radii)


def _with_ends(
    line: Float[np.ndarray, "vertices 3"], before: Float[np.ndarray, "rough 3"]
) -> Float[np.ndarray, "vertices+2 3"]:
    """Runs straight on from the first and last sections that fitted, as far as the old ends."""
    ends = []
    for inner, old in ((line[:3][::-1], before[0]), (line[-3:], before[-1])):
        direction = fit_line(inner)[1]
        straight = inner[-1] + direction * max(direction @ (old - inner[-1]), 0)
        astray = np.linalg.norm(straight - old) > np.linalg.norm(inner[-1] - inner[0]) / 2
        ends.append(old if astray else straight)
    return np.vstack([ends[0], line, ends[1]])


def _ended(tube: Tube, points: Float[np.ndarray, "points 3"], step: float) -> Tube:
    """Moves the last vertex to the middle of the rim, which may be cut at a slant."""
    radius = tube.radii[-1]
    back = min(step + radius, tube.length / 3)
    last = points_at(tube.line, tube.length - back - np.linspace(3 * step, 0, 4))
    anchor, direction = last[-1], fit_line(last)[1]
    along = (points - anchor) @ direction
    flat = (points - anchor) @ cross_sections(direction[None])[0].T
    inside = (along > 0) & (np.linalg.norm(flat, axis=1) < 1.4 * radius + step / 6)
    if inside.sum() < 3:
        return tube
    along, flat = along[inside], flat[inside]
    ordered = np.sort(along)
    breaks = np.flatnonzero((np.diff(ordered) > step / 2) & (ordered[:-1] > back))
    stop = ordered[breaks[0] if len(breaks) else -1]
    bearing = np.arctan2(flat[:, 1], flat[:, 0]) / (2 * np.pi) % 1
    sector = np.minimum((bearing * _END_SECTORS).astype(int), _END_SECTORS - 1)
    rim = np.zeros(_END_SECTORS)
    np.maximum.at(rim, sector, np.where(along <= stop, along, 0))
    reached = rim[(rim > 0) & (rim >= stop - 2 * radius)]
    end = anchor + direction * reached.mean()
    keep = arc_lengths(tube.line) < tube.length - back
    return Tube(
        np.vstack([tube.line[keep], anchor, end]), np.append(tube.radii[keep], [radius] * 2)
    )
