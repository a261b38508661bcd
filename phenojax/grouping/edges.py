"""Organs from a network's predictions: which neighbours belong together, and where centres lie."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from phenojax.geometry.neighbours import components, group_means, nearest

_MUCH_SMALLER = 4
_WHOLE_SPREAD, _SLENDER_RADIUS = 0.75, 4.0
_DOUBTING_POINTS = 5  # join every organ's score with a zero, as a few points agree by chance


@dataclass(frozen=True)
class EdgeGrouping:
    merge_score: float = 0.25  # groups merge while edge probability - centre gap is above this
    centre_weight: float = 0.6  # of the gap between centres, in organ radii
    fragment_area: float = 2.5  # a group with fewer points than this x radius^2 is a fragment
    min_points: int = 3
    min_class_probability: float = 0.75  # a less certain group is not counted
    bud_odds: float = 1.0  # favours a bud over a flower or a boll when a fruit is named


@dataclass(frozen=True)
class OrganCues:
    """Lengths are in point spacings."""

    points: Float[np.ndarray, "points 3"]
    centre: Float[np.ndarray, "points 3"]
    radius: Float[np.ndarray, " points"]
    edges: Int[np.ndarray, "points k"]
    same_organ: Float[np.ndarray, "points k"]


def group_by_edges(
    cues: OrganCues,
    classes: Int[np.ndarray, " points"],
    class_probability: Float[np.ndarray, " points"],
    settings: EdgeGrouping,
) -> Int[np.ndarray, " points"]:
    """Organ of each point, from 1. Points of a negative class, or of no counted organ, get 0."""
    group = _average_linkage(cues, classes, settings)
    size = np.bincount(group)
    radius, certainty = group_means(np.stack([cues.radius, class_probability], 1), group).T
    offsets = cues.points - group_means(cues.points, group)[group]
    spread = np.sqrt(np.bincount(group, np.square(offsets).sum(1)) / size)
    # A narrow leaf has little area, but reaches as far as its points say that their organ does.
    slender = (spread > _WHOLE_SPREAD * radius) & (radius > _SLENDER_RADIUS)
    whole = (size >= settings.min_points) & (slender | (size >= settings.fragment_area * radius**2))
    counted = (whole & (certainty >= settings.min_class_probability))[group] & (classes >= 0)

    organ = np.where(counted, group + 1, 0)
    for class_id in np.unique(classes[counted]):
        hosts = np.flatnonzero(counted & (classes == class_id))
        loose = np.flatnonzero(~counted & (classes == class_id))
        gap, host = nearest(cues.points[hosts], cues.points[loose], 1)
        close = gap[:, 0] < np.maximum(3, cues.radius[loose])
        organ[loose[close]] = organ[hosts[host[close, 0]]]
    return np.unique(np.append(organ, [0]), return_inverse=True)[1][:-1]


def organ_scores(
    cues: OrganCues,
    organ: Int[np.ndarray, " points"],
    class_probability: Float[np.ndarray, " points"],
) -> Float[np.ndarray, " organs+1"]:
    """0 to 1: high where an organ's points are sure of their class and agree on its centre."""
    scatter = np.linalg.norm(cues.centre - group_means(cues.centre, organ)[organ], axis=1)
    agreement = class_probability * np.exp(-np.square(scatter / cues.radius))
    return np.bincount(organ, agreement) / (np.bincount(organ) + _DOUBTING_POINTS)


def _average_linkage(
    cues: OrganCues, classes: Int[np.ndarray, " points"], settings: EdgeGrouping
) -> Int[np.ndarray, " points"]:
    """Merges, a round at a time, the groups that are each other's best neighbour."""
    count, k = cues.edges.shape
    first, second = np.repeat(np.arange(count), k), cues.edges.ravel()
    usable = (classes[first] == classes[second]) & (classes[first] >= 0)
    first, second = first[usable], second[usable]
    votes = np.stack([cues.same_organ.ravel()[usable], np.ones(len(first))])
    shape = np.column_stack([cues.centre, cues.radius])
    group = np.arange(count)
    while True:
        first, second, votes = _pool_edges(first, second, votes, count)
        means, size = group_means(shape, group), np.bincount(group)
        gap = np.linalg.norm(means[first, :3] - means[second, :3], axis=1)
        gap /= np.maximum(means[first, 3], means[second, 3])
        score = votes[0] / votes[1] - settings.centre_weight * gap
        good = np.flatnonzero(score > settings.merge_score)
        if not len(good):
            return group
        rank = np.argsort(-score[good], kind="stable")
        a, b, place = first[good[rank]], second[good[rank]], np.arange(len(good))
        best = np.full(len(size), len(good))
        np.minimum.at(best, np.concatenate([a, b]), np.concatenate([place, place]))
        # A much smaller group need not wait its turn: it barely changes the one that it joins.
        a_ready = (best[a] == place) | (size[a] >= _MUCH_SMALLER * size[b])
        b_ready = (best[b] == place) | (size[b] >= _MUCH_SMALLER * size[a])
        merged = components(len(size), a[a_ready & b_ready], b[a_ready & b_ready])
        group, first, second = merged[group], merged[first], merged[second]


def _pool_edges(
    first: Int[np.ndarray, " edges"],
    second: Int[np.ndarray, " edges"],
    votes: Float[np.ndarray, "2 edges"],
    count: int,
) -> tuple[Int[np.ndarray, " pairs"], Int[np.ndarray, " pairs"], Float[np.ndarray, "2 pairs"]]:
    """One edge for each pair of different groups, with its votes summed."""
    between = first != second
    keys = np.minimum(first, second).astype(np.int64) * count + np.maximum(first, second)
    pairs, pair = np.unique(keys[between], return_inverse=True)
    pooled = np.stack([np.bincount(pair, row[between], len(pairs)) for row in votes])
    return pairs // count, pairs % count, pooled
