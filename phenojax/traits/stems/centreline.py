"""Centres a rough path in the tube of points around it, and carries it to both ends."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import binary_dilation, gaussian_filter1d
from scipy.spatial import KDTree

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

_PASSES = 4
_MAX_POINTS = 7000
_MIN_SECTION_POINTS = 8
_END_SECTORS = 8
_PROBE_EVERY = 37


@dataclass(frozen=True)
class Centreline:
    line: Float[np.ndarray, "vertices 3"]
    radii: Float[np.ndarray, " vertices"]

    @property
    def length(self) -> float:
        return float(arc_lengths(self.line)[-1])

    def radius_at(self, along: Float[np.ndarray, " places"]) -> Float[np.ndarray, " places"]:
        return np.interp(along, arc_lengths(self.line), self.radii)

    def even(self, spacing: float) -> "Centreline":
        line = resample(self.line, spacing)
        return Centreline(line, self.radius_at(np.linspace(0, self.length, len(line))))

    def reversed(self) -> "Centreline":
        return Centreline(self.line[::-1], self.radii[::-1])

    def with_end(self, kept_length: float, end: Float[np.ndarray, "3"]) -> "Centreline":
        """Follows this tube for `kept_length`, then runs straight to a new end."""
        keep = arc_lengths(self.line) < kept_length * (1 - 1e-9)
        line = np.vstack([self.line[keep], points_at(self.line, kept_length), end])
        return Centreline(line, np.append(self.radii[keep], [self.radii[-1]] * 2))

    def points_near(
        self, points: Float[np.ndarray, "points 3"], margin: float, most: int
    ) -> Float[np.ndarray, "near 3"]:
        """Up to about `most` of the points within twice the radius, plus the margin."""
        reach, tree = 2 * self.radii + margin, KDTree(self.line)

        def near(some: Float[np.ndarray, "some 3"]) -> Float[np.ndarray, "near 3"]:
            distance, vertex = tree.query(some, distance_upper_bound=reach.max())
            return some[distance < reach.take(vertex, mode="clip")]

        low, high = self.line.min(axis=0) - reach.max(), self.line.max(axis=0) + reach.max()
        expected = _PROBE_EVERY * len(near(points[::_PROBE_EVERY]))
        points = points[:: 1 + expected // most]
        x, y = points[:, 0], points[:, 1]
        return near(points[(x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1])])


@dataclass(frozen=True)
class Sections:
    """A circle fitted across a tube at each of its vertices."""

    centres: Float[np.ndarray, "vertices 3"]
    radii: Float[np.ndarray, " vertices"]
    centroids: Float[np.ndarray, "vertices 3"]
    seen: Bool[np.ndarray, " vertices"]  # has enough points
    is_round: Bool[np.ndarray, " vertices"]  # and most of them lie on the circle

    @property
    def show_wall(self) -> bool:
        """False for a scan too noisy or too sparse to show the stem as a ring."""
        return bool(self.is_round.sum() >= max(3, self.seen.sum() / 2))


def fit_sections(tube: Centreline, points: Float[np.ndarray, "points 3"], step: float) -> Sections:
    """The tube's vertices must be `step` apart."""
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
    sums = np.column_stack([np.bincount(section, column, count) for column in flat.T])
    centres, radii, on_circle = robust_circles(flat, section, tube.radii)
    seen = sizes >= _MIN_SECTION_POINTS
    return Sections(
        tube.line + np.einsum("ij,ijk->ik", centres, planes),
        radii,
        tube.line + np.einsum("ij,ijk->ik", sums / np.maximum(sizes, 1)[:, None], planes),
        seen,
        seen & (on_circle > 0.6) & (radii > 0.5 * tube.radii) & (radii < 1.5 * tube.radii),
    )


def centre_tube(
    rough: Centreline, points: Float[np.ndarray, "points 3"], step: float
) -> Centreline:
    """The axis of circles fitted along the path: unlike centroids, they ignore a hidden side."""
    # Forks only ever thicken a ring, so a low rank is the axis's own radius.
    radii = running_percentile(rough.radii, 30, 21)
    tube = Centreline(_smoothed(rough.line, 1.5), radii).even(step)
    points = tube.points_near(points, 2 * step, _MAX_POINTS)
    for _ in range(_PASSES):
        tube = _recentred(tube, fit_sections(tube, points, step), step)
    return tube


def _smoothed(
    line: Float[np.ndarray, "vertices 3"], sigma: float
) -> Float[np.ndarray, "vertices 3"]:
    margin = int(4 * sigma) + 1
    padded = np.pad(line, ((margin, margin), (0, 0)), mode="reflect", reflect_type="odd")
    return gaussian_filter1d(padded, sigma, axis=0)[margin:-margin]


def _recentred(tube: Centreline, sections: Sections, step: float) -> Centreline:
    if not sections.show_wall:
        return Centreline(_smoothed(sections.centroids, 1.2), tube.radii)
    fitted = sections.is_round
    along = arc_lengths(tube.line)
    radii = running_percentile(sections.radii[fitted], 50, 11)
    radii = np.interp(along, along[fitted], radii)
    # A circle much unlike its neighbours has settled on a stalk, or around several.
    typical = fitted & (np.abs(sections.radii / radii - 1) < 0.3)
    fitted = typical if typical.sum() >= 3 else fitted
    # A few failed sections, as at a fork, are bridged. A long run of them keeps its old course.
    inner = np.minimum(along, along[-1] - along) > 2 * radii.max()
    keep = fitted | (inner & ~binary_dilation(fitted, iterations=6))
    line = np.where(fitted[:, None], sections.centres, tube.line)[keep]
    return Centreline(_with_ends(line, tube.line), np.pad(radii[keep], 1, "edge")).even(step)


def _with_ends(
    line: Float[np.ndarray, "vertices 3"], before: Float[np.ndarray, "rough 3"]
) -> Float[np.ndarray, "vertices+2 3"]:
    """Runs straight on from the first and last sections that fitted, as far as the old ends."""
    ends = []
    for inner, old in ((line[:3][::-1], before[0]), (line[-3:], before[-1])):
        direction = fit_line(inner)[1]
        straight = inner[-1] + direction * max(direction @ (old - inner[-1]), 0)
        astray = np.linalg.norm(straight - old) > np.linalg.norm(inner[-1] - inner[0])
        ends.append(old if astray else straight)
    return np.vstack([ends[0], line, ends[1]])


def end_at_rim(tube: Centreline, points: Float[np.ndarray, "points 3"], step: float) -> Centreline:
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
    return tube.with_end(tube.length - back, anchor + direction * reached.mean())


def running_percentile(
    values: Float[np.ndarray, " places"], percent: float, window: int
) -> Float[np.ndarray, " places"]:
    """With mirrored ends. SciPy's filter is not repeatable on a profile of half its window."""
    windows = sliding_window_view(np.pad(values, window // 2, "reflect"), window)
    return np.sort(windows, axis=1)[:, int(window * percent / 100)]
