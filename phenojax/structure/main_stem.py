"""The main stem: its path through the skeleton, centred and ended by the votes along it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from phenojax.geometry.polylines import (
    arc_lengths,
    points_at,
    profile,
    project,
    resample,
    smoothed,
    unit,
)
from phenojax.structure.graph import Axis, Kind
from phenojax.structure.main_path import End, main_path
from phenojax.structure.nodes import Nodes, nodes_of
from phenojax.structure.paths import Paths
from phenojax.structure.skeleton import Skeleton
from phenojax.structure.votes import Votes
from phenojax.structure.wall import centred_in_wall

_OVERRUN = 6  # in steps: how far beyond its path an end is looked for
_APEX_REACH = 4.0  # in spacings: votes for the apex count less from further away


class MainStem(NamedTuple):
    axis: Axis
    vertices: Bool[np.ndarray, " vertices"]  # those of the skeleton that it takes
    lengths: Float[np.ndarray, " samples"]  # by each sample's own votes
    nodes: Nodes
    unseen: float  # the share of its length that has no vote


def trace_main_stem(
    skeleton: Skeleton, votes: Votes, points: Float[np.ndarray, "points 3"], end: End
) -> MainStem | None:
    """`points` are those of all stems, or those that a person labelled as the main stem."""
    vertices, step = skeleton.vertices, skeleton.step
    chance, path = vertices.kinds[:, Kind.MAIN_STEM], main_path(skeleton, end)
    if len(path) < 3:
        return None
    onward = Paths(skeleton, chance).best_from(path[-1])[1:4] if end == End.APEX else []
    line = smoothed(resample(vertices.place[path + onward], step), 2)
    likely = np.maximum(votes.kinds[:, Kind.MAIN_STEM], 0.1 * np.isin(skeleton.owner, path))
    own, weight = votes.select(likely > 0.05), (votes.weight * likely)[likely > 0.05]
    along, offset = project(line, own.place)
    weight *= np.exp(-0.5 * np.square(offset).sum(1) / (step + own.radius) ** 2)
    shift = [profile(arc_lengths(line), along, weight, x, step, prior=0.1) for x in offset.T]
    line = _extended(smoothed(line + np.column_stack(shift), 0.8), step)
    along, samples = project(line, own.place)[0], votes.samples

    def radius_at(places: Float[np.ndarray, " places"]) -> Float[np.ndarray, " places"]:
        return profile(places, along, weight, own.radius, 2 * step)

    low, high = project(line, vertices.place[[path[0], path[-1]]])[0]
    seen, offset = project(line, points)
    seen = np.sort(seen[np.linalg.norm(offset, axis=1) < 1.4 * radius_at(seen) + step])
    base = _last_seen(seen[::-1], low, step, -1)
    if end != End.APEX:
        tips = np.full(samples, _last_seen(seen, high, step, 1))
    else:
        tips = _voted_apex(line, own, along, weight, high, samples)
        tips = np.minimum(tips, _last_seen(np.sort(along[weight > 0.02]), high, step, 1) + step / 4)
    length = tips.mean() - base
    if length < 2 * step:
        return None
    stations = np.linspace(base, base + length, int(length / step) + 2)
    line, radii = centred_in_wall(points_at(line, stations), radius_at(stations), points, step)
    axis = Axis(Kind.MAIN_STEM, line, radii)
    nodes = nodes_of(own, (along - base) * axis.length / length, weight, axis.length, samples)

    place, offset = project(axis.line, vertices.place)
    taken = (chance > 0.3) & (np.linalg.norm(offset, axis=1) < axis.radius_at(place) + step / 2)
    taken[path] = True
    gaps = np.diff(np.clip(seen, base, base + length))
    # A bare tip is no node: the stem was cut there, or nothing shows that it bore a leaf.
    axis = Axis(axis.kind, axis.line, axis.radii, nodes.along[: -1 if End.TIP in end else None])
    return MainStem(axis, taken, tips - base, nodes, float(gaps[gaps > 2 * step].sum() / length))


def _extended(line: Float[np.ndarray, "vertices 3"], step: float) -> Float[np.ndarray, "more 3"]:
    back = min(4, len(line) - 1)
    onward = _OVERRUN * step * unit(line[[0, -1]] - line[[back, -1 - back]])
    return resample(np.vstack([line[0] + onward[0], line, line[-1] + onward[1]]), step)


def _last_seen(along: Float[np.ndarray, " points"], start: float, step: float, way: int) -> float:
    """Where the points stop, going this `way` from `start`. They are sorted in that direction."""
    onward = np.append([-step], way * (along - start))
    onward = onward[onward >= -step]
    onward = onward[: 1 + np.argmax(np.append(np.diff(onward) > 2 * step, True))]
    # The very last few are noise.
    return start + way * float(onward[-1 - np.count_nonzero(onward > onward[-1] - step) // 12])


def _voted_apex(
    line: Float[np.ndarray, "vertices 3"],
    votes: Votes,
    along: Float[np.ndarray, " votes"],
    weight: Float[np.ndarray, " votes"],
    rough: float,
    samples: int,
) -> Float[np.ndarray, " samples"]:
    """How far along the line each sample puts it."""
    reach = np.linalg.norm(votes.tip, axis=1)
    weight = weight * np.exp(-0.5 * ((reach**2 + (along - rough) ** 2 / 4) / _APEX_REACH**2))
    voted = project(line, votes.place + votes.tip)[0]
    sums, masses = (np.bincount(votes.sample, weight * x, samples) for x in (voted, 1))
    return (sums + 0.2 * rough) / (masses + 0.2)
