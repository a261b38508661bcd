"""Curves given as ordered vertices, and coordinates along them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.ndimage import gaussian_filter1d

from phenojax.geometry.frame import principal_axes
from phenojax.geometry.neighbours import nearest

_TINY = 1e-300


def unit(vectors: Float[np.ndarray, "*vectors dims"]) -> Float[np.ndarray, "*vectors dims"]:
    """The vectors scaled to length one; zero stays zero."""
    return vectors / np.maximum(np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)), _TINY)


def angle_between(first: Float[np.ndarray, "3"], second: Float[np.ndarray, "3"]) -> float:
    """In radians, from 0 to pi."""
    return float(np.arccos(min(max(unit(first) @ unit(second), -1), 1)))


def arc_lengths(line: Float[np.ndarray, "vertices 3"]) -> Float[np.ndarray, " vertices"]:
    """Distance along the line from its first vertex to each vertex."""
    steps, along = line[1:] - line[:-1], np.zeros(len(line))
    np.sqrt((steps * steps).sum(axis=1)).cumsum(out=along[1:])
    return along


def points_at(
    line: Float[np.ndarray, "vertices 3"], distances: Float[np.ndarray, "*places"] | float
) -> Float[np.ndarray, "*places 3"]:
    """The points at these distances along the line, which stop at its ends."""
    along = arc_lengths(line)
    return np.stack([np.interp(distances, along, column) for column in line.T], axis=-1)


def resample(line: Float[np.ndarray, "vertices 3"], spacing: float) -> Float[np.ndarray, "even 3"]:
    """Evenly spaced vertices from end to end, at most `spacing` apart."""
    length = arc_lengths(line)[-1]
    return points_at(line, np.linspace(0, length, max(2, int(np.ceil(length / spacing)) + 1)))


def smoothed(
    line: Float[np.ndarray, "vertices 3"], sigma: float
) -> Float[np.ndarray, "vertices 3"]:
    """`sigma` is in vertices. The ends stay where they are."""
    margin = int(4 * sigma) + 1
    padded = np.pad(line, ((margin, margin), (0, 0)), mode="reflect", reflect_type="odd")
    return gaussian_filter1d(padded, sigma, axis=0)[margin:-margin]


def profile(
    stations: Float[np.ndarray, " stations"],
    along: Float[np.ndarray, " places"],
    weight: Float[np.ndarray, " places"],
    values: Float[np.ndarray, " places"],
    sigma: float,
    prior: float = 0.0,
) -> Float[np.ndarray, " stations"]:
    """A running mean along a line, which bridges gaps. `prior` is the weight of a zero."""
    low = along.min()
    cell = np.rint((along - low) * 2 / sigma).astype(int)
    sums, masses = (
        gaussian_filter1d(np.bincount(cell, weight * each), 2, mode="constant")
        for each in (values, 1)
    )
    seen = np.flatnonzero((masses > 0) | bool(prior))
    if not len(seen):
        return np.zeros(len(stations))
    return np.interp(stations, low + seen * sigma / 2, sums[seen] / (masses[seen] + prior))


def project(
    line: Float[np.ndarray, "vertices 3"], points: Float[np.ndarray, "points 3"]
) -> tuple[Float[np.ndarray, " points"], Float[np.ndarray, "points 3"]]:
    """How far along the line each point lies, and its offset from the line there.

    Only the two segments at the nearest vertex are tried, so the vertices should be even.
    """
    along = arc_lengths(line)
    vertex = nearest(line, points, 1)[1][:, 0]
    ahead = np.einsum("ij,ij->i", points - line[vertex], np.gradient(line, axis=0)[vertex]) > 0
    segment = np.clip(vertex - 1 + ahead, 0, len(line) - 2)
    direction = unit(np.diff(line, axis=0))[segment]
    offset = points - line[segment]
    inside = np.clip(np.einsum("ij,ij->i", offset, direction), 0, np.diff(along)[segment])
    return along[segment] + inside, offset - inside[:, None] * direction


def cross_sections(directions: Float[np.ndarray, "planes 3"]) -> Float[np.ndarray, "planes 2 3"]:
    """Two orthonormal axes across each unit direction."""
    first = unit(np.cross(directions, np.eye(3)[np.argmin(np.abs(directions), axis=1)]))
    return np.stack([first, np.cross(directions, first)], axis=1)


def fit_line(
    points: Float[np.ndarray, "points 3"],
) -> tuple[Float[np.ndarray, "3"], Float[np.ndarray, "3"]]:
    """Centre and direction of the best straight line, pointing from the first point to the last."""
    centre, (direction, *_), _ = principal_axes(points)
    return centre, direction if direction @ (points[-1] - points[0]) >= 0 else -direction


@dataclass(frozen=True)
class Spine:
    """Coordinates along and across a smooth curve, in which a bent organ is straight.

    Its stations are closely spaced. Beyond its ends it runs straight on.
    """

    stations: Float[np.ndarray, "stations 3"]
    frames: Float[np.ndarray, "stations 3 3"]  # rows: along, across, normal
    distances: Float[np.ndarray, " stations"]

    @classmethod
    def through(
        cls, stations: Float[np.ndarray, "stations 3"], normal: Float[np.ndarray, "3"]
    ) -> Spine:
        """`normal` is a direction that the curve never takes; the frames keep close to it."""
        steps = stations[1:] - stations[:-1]
        along = unit(np.concatenate([steps[:1], steps[1:] + steps[:-1], steps[-1:]]))
        normals = unit(normal - along * (along @ normal)[:, None])
        across = np.cross(normals, along)
        return cls(stations, np.stack([along, across, normals], axis=1), arc_lengths(stations))

    def straighten(self, points: Float[np.ndarray, "points 3"]) -> Float[np.ndarray, "3 points"]:
        """Each point's distance along the curve, and its two offsets from it."""
        closeness = points @ self.stations.T
        closeness -= (self.stations**2).sum(axis=1) / 2
        station = closeness.argmax(axis=1)
        offsets = points - self.stations.take(station, axis=0)
        local = np.einsum("nij,nj->in", self.frames.take(station, axis=0), offsets, order="C")
        local[0] += self.distances[station]
        return local

    def bend(self, local: Float[np.ndarray, "3 points"]) -> Float[np.ndarray, "points 3"]:
        """The inverse of `straighten`."""
        after = np.searchsorted(self.distances[1:-1], local[0]) + 1
        station = np.array([after - 1, after])
        past = local[0] - self.distances[station]
        frames = self.frames[station]
        seen = self.stations[station] + past[..., None] * frames[:, :, 0]
        seen += np.einsum("snij,in->snj", frames[:, :, 1:], local[1:])
        share = (past[0] / (past[0] - past[1] + 1e-300)).clip(0, 1)[:, None]
        return seen[0] + share * (seen[1] - seen[0])
