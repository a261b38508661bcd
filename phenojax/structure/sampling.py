"""What the structure network is shown: the stem closely, and enough of the organs to explain it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from phenojax.core.classes import ClassTable
from phenojax.geometry.farthest import farthest_order
from phenojax.geometry.neighbours import group_means, nearest
from phenojax.geometry.voxels import voxel_means, voxel_size_for

IS_STEM, IS_LEAF, IS_FRUIT, IS_OTHER = 0, 1, 2, -1  # a point's role
LEVELS, THINNING, NEIGHBOURS = 4, 4, 12
MOST_STEM_POINTS = 2800
_KEPT = (11_000, 7000, 1500)  # of a dense scan's stem, leaves and fruit
_FINEST = (1 / 800, 1 / 250, 1 / 250)  # their voxels, in shares of the plant's size
_ALONE, _LEAST_STEM_SHARE = 0.04, 0.05
_ALL_UP_TO = 1200  # stem points; of more, each sampled point stands for up to three
_STOUT, _FEWEST = 1.3, 350
_NEAR, _FAR = 0.25, 0.21  # organ points near the stem and elsewhere, for each stem point
_NEAR_SPACINGS = 5
_ORGAN_TOLL = 8.0  # on a route to the base
_HOPS = 3


class Thinned(NamedTuple):
    points: Float[np.ndarray, "kept 3"]
    roles: Int[np.ndarray, " kept"]
    rows: Int[np.ndarray, " kept"]  # one of the scan's points for each
    cell: Int[np.ndarray, " points"]  # each of the scan's points' own, or -1


class Inputs(NamedTuple):
    """Each level of the pyramid is the start of the one below it. All have a leading batch axis."""

    points: Float[Any, "batch points 3"]  # in spacings, from the stem's centroid
    roles: Float[Any, "batch points 3"]  # one-hot; zeros for padding
    neighbours: tuple[Int[Any, "batch level k"], ...]
    parents: tuple[Int[Any, "batch level"], ...]  # each one's nearest in the next level
    routes: Float[Any, "batch second_level 4"]
    downstream: Int[Any, "batch second_level"]  # a point a few steps nearer the lowest one


class Sample(NamedTuple):
    inputs: Inputs
    centre: Float[np.ndarray, "3"]
    spacing: float
    seeds: Int[np.ndarray, " points"]  # in the thinned cloud


def roles_of(classes: Int[np.ndarray, " points"], table: ClassTable) -> Int[np.ndarray, " points"]:
    """A class that may be stem is stem. One that is no stem, leaf or background is like a fruit."""
    roles = np.full(len(classes), IS_OTHER, np.int8)
    for id_, names in table.items():
        if {"stem", "main_stem"} & set(names):
            roles[classes == id_] = IS_STEM
        elif names[0] != "background":
            roles[classes == id_] = IS_LEAF if names[0] == "leaf" else IS_FRUIT
    return roles


def thin(points: Float[np.ndarray, "points 3"], roles: Int[np.ndarray, " points"]) -> Thinned:
    """Distinct points in an order of their own. `points` are centred, and about 1 across."""
    parts, cell, count = [], np.full(len(points), -1), 0
    for role, (most, finest) in enumerate(zip(_KEPT, _FINEST, strict=True)):
        if not len(rows := np.flatnonzero(roles == role)):
            continue
        kept, voxel = voxel_means(points.take(rows, axis=0), finest)
        if len(kept) > 1.3 * most:
            kept, coarser = voxel_means(kept, voxel_size_for(kept, most))
            voxel = coarser[voxel]
        source = np.zeros(len(kept), int)
        source[voxel], cell[rows] = rows, voxel + count
        count += len(kept)
        parts.append((kept, np.full(len(kept), role), source, np.bincount(voxel)))
    places, kept_roles, source, mass = map(np.concatenate, zip(*parts, strict=True))
    sound = ~_stem_outliers(places, kept_roles == IS_STEM, mass)
    renumbered = np.append(np.where(sound, np.cumsum(sound) - 1, -1), -1)
    return Thinned(places[sound], kept_roles[sound], source[sound], renumbered[cell])


def _stem_outliers(
    places: Float[np.ndarray, "kept 3"], is_stem: np.ndarray, mass: Int[np.ndarray, " kept"]
) -> Bool[np.ndarray, " kept"]:
    """Stem points that lie alone in the air, or scattered among far more points of an organ."""
    block = voxel_means(places, _ALONE)[1]
    stem, organ = (np.bincount(block, mass * each)[block] for each in (is_stem, ~is_stem))
    outliers = is_stem & (stem < _LEAST_STEM_SHARE * organ)
    few = np.flatnonzero(is_stem & (np.bincount(block, is_stem)[block] < 3))
    if 0 < len(few) < is_stem.sum() / 4:  # with more, the whole scan is sparse
        outliers[few] |= nearest(places[is_stem], places[few], 3)[0][:, -1] > _ALONE
    return outliers


def stem_points_for(available: int) -> int:
    return min(available, max(_ALL_UP_TO, available // 3), MOST_STEM_POINTS)


def fewer_if_stout(count: int, offsets: Float[np.ndarray, "points 3"]) -> int:
    """Many points around a stem show nothing more, and shorten the network's reach along it.

    `offsets` run from a sample's points to their axes, in spacings.
    """
    stoutness = float(np.linalg.norm(offsets, axis=1).mean()) / _STOUT if len(offsets) else 0
    return min(count, max(int(count / stoutness**2), _FEWEST)) if stoutness > 1.1 else count


def draw(cloud: Thinned, count: int, start: int) -> Sample:
    """`count` stem points, and about half as many of the organs'. `start` tells samples apart."""
    stem, organs = np.flatnonzero(cloud.roles == IS_STEM), np.flatnonzero(cloud.roles != IS_STEM)
    picks = farthest_order(cloud.points[stem], count, start)
    seeds, places = stem[picks], cloud.points[stem[picks]]
    if count < len(stem):  # the farthest points are the noisiest, so each takes its cell's mean
        owner = nearest(places, cloud.points[stem], 1)[1][:, 0]
        owner[picks] = np.arange(count)
        places = group_means(cloud.points[stem], owner)
    spacing = max(float(np.median(nearest(places, places[:256], 3)[0][:, 1:])), 1e-4)
    groups = [(seeds, places)]
    if len(organs):
        is_near = (
            nearest(places, cloud.points[organs], 1, _NEAR_SPACINGS * spacing)[0][:, 0] < np.inf
        )
        for rows, share in ((organs[is_near], _NEAR), (organs[~is_near], _FAR)):
            if wanted := min(
                len(rows), int(share * max(count, 2 * _FEWEST, min(len(stem), _ALL_UP_TO)))
            ):
                rows = rows[farthest_order(cloud.points[rows], wanted, start)]
                groups.append((rows, cloud.points[rows]))
    # Shuffled together like this, the start of the sample holds the same share of each group.
    order = np.argsort(
        np.concatenate([np.arange(len(rows)) / len(rows) for rows, _ in groups]), kind="stable"
    )
    seeds, points = (np.concatenate(column)[order] for column in zip(*groups, strict=True))
    centre = places.mean(0)
    inputs = _searched((points - centre) / spacing, cloud.roles[seeds])
    return Sample(inputs, centre, spacing, seeds)


def _searched(points: Float[np.ndarray, "points 3"], roles: Int[np.ndarray, " points"]) -> Inputs:
    levels = [points[: -(-len(points) // THINNING**depth)] for depth in range(LEVELS)]
    neighbours = [nearest(level, level, NEIGHBOURS)[1] for level in levels]
    parents = [nearest(levels[n + 1], levels[n], 1)[1][:, 0] for n in range(LEVELS - 1)]
    routes, downstream = _routes(levels[1], roles[: len(levels[1])] == IS_STEM, neighbours[1:])
    return Inputs(
        points.astype(np.float32)[None],
        np.eye(3, dtype=np.float32)[roles][None],
        tuple(each.astype(np.int32)[None] for each in neighbours),
        tuple(each.astype(np.int32)[None] for each in parents),
        routes.astype(np.float32)[None],
        downstream.astype(np.int32)[None],
    )


def _routes(
    points: Float[np.ndarray, "points 3"], is_stem: np.ndarray, neighbours: list[np.ndarray]
) -> tuple[Float[np.ndarray, "points 4"], Int[np.ndarray, " points"]]:
    """A first guess at the tree, from cheapest routes to the lowest point. It shows the network
    what lies beyond its reach: how much stem and organ hang on each point, and how far they go."""
    count = len(points)
    pairs = [np.arange(len(each))[:, None] * count + each[:, 1:] for each in neighbours]
    first, second = np.divmod(np.unique(np.concatenate(pairs, axis=None)), count)
    length = np.linalg.norm(points[first] - points[second], axis=1)
    toll = np.where(is_stem[first] & is_stem[second], 1, _ORGAN_TOLL)
    graph = csr_array((toll * (length**1.6 + 1e-6), (first, second)), shape=(count, count))
    root = int(np.where(is_stem, points[:, 2], np.inf).argmin())
    cost, parent = dijkstra(graph, directed=False, indices=root, return_predecessors=True)
    parent = np.where(parent < 0, np.arange(count), parent)
    steps = np.linalg.norm(points - points[parent], axis=1).tolist()
    stem, organ = is_stem.astype(int).tolist(), (~is_stem).astype(int).tolist()
    reach, walked = [0.0] * count, [0.0] * count
    order = np.argsort(cost)
    links = [
        (n, up) for n, up in zip(order.tolist(), parent[order].tolist(), strict=True) if n != up
    ]
    for point, up in links:
        walked[point] = walked[up] + steps[point]
    for point, up in reversed(links):
        stem[up] += stem[point]
        organ[up] += organ[point]
        reach[up] = max(reach[up], reach[point] + steps[point])
    downstream = parent
    for _ in range(_HOPS - 1):
        downstream = parent[downstream]
    loads = np.log1p([stem, organ, reach]) / 1.5 - 1
    return np.column_stack([*loads, 3 * np.array(walked) / (max(walked) + 1e-9) - 1.5]), downstream
