"""Nodes from their density along an axis. Where several are too close to show apart, the density
still adds up to their number."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import logit

from phenojax.geometry.polylines import profile
from phenojax.structure.votes import Votes

_STATION = 0.4  # in spacings
_PEAK = 2.4  # in spacings: nearly all of a clear node's density lies this near it
_VALLEY = 0.6  # of the lower peak beside it: a deeper one parts two groups of nodes
_LEAST_CHANCE, _MOST_CHANCE = 0.05, 0.97
# Neighbouring internodes are alike. This is how far the log of their ratio commonly is from 0,
# and how much a likely ratio counts beside the odds of a node.
_RATIO_SPREAD, _RHYTHM = 0.35, 1.5


class Nodes(NamedTuple):
    along: Float[np.ndarray, " nodes"]  # the last is the tip
    totals: Float[np.ndarray, " samples"]  # what each sample's density adds up to, with the tip
    unclear: float  # how many of them show as no peak of their own


def nodes_of(
    votes: Votes,
    along: Float[np.ndarray, " votes"],
    weight: Float[np.ndarray, " votes"],
    length: float,
    samples: int,
) -> Nodes:
    edges = np.linspace(0, length, int(length / _STATION) + 2)
    stations = (edges[1:] + edges[:-1]) / 2

    def shares(weight: Float[np.ndarray, " votes"]) -> Float[np.ndarray, " stations"]:
        return profile(stations, along, weight, votes.nodes, 0.5) * edges[1]

    share = shares(weight)
    below = np.append([0], np.cumsum(share))
    valleys = _valleys(share.tolist())
    middles, chances = [], []
    for low, high in zip(below[[0, *valleys]], below[[*valleys, -1]], strict=True):
        count = max(int(high - low + 0.6), int(high - low > _LEAST_CHANCE))
        middles += [low + (high - low) * (n + 0.5) / count for n in range(count)]
        chances += [(high - low) / max(count, 1)] * count
    odds = logit(np.minimum(chances, _MOST_CHANCE))
    places = _likeliest_row(np.interp(middles, below, edges), odds, length)
    peaked = np.interp(places + _PEAK, edges, below) - np.interp(places - _PEAK, edges, below)
    totals = [1 + shares(weight * (votes.sample == n)).sum() for n in range(samples)]
    unclear = float(np.clip(2 - 3 * peaked, 0, 1).sum())
    return Nodes(np.append(places, length), np.array(totals), unclear)


def _valleys(heights: list[float]) -> list[int]:
    """The lowest place between each two peaks, if it is well below both."""
    valleys, peak, low = [], 0.0, 0
    for place, height in enumerate(heights):
        if heights[low] < _VALLEY * min(peak, height):
            valleys.append(low)
            peak, low = height, place
        elif height > peak:
            peak, low = height, place
        elif height < heights[low]:
            low = place
    return valleys


def _likeliest_row(
    places: Float[np.ndarray, " peaks"], log_odds: Float[np.ndarray, " peaks"], length: float
) -> Float[np.ndarray, " nodes"]:
    """The peaks to keep, by their own odds and by the rhythm of the internodes between them."""
    places, gains = np.concatenate([[0], places, [length]]), np.concatenate([[0], log_odds, [0]])
    count = len(places)
    log_gap = np.log(np.abs(places - places[:, None]) + 1e-9)
    # The worth of the best row that ends with these two, and the one before them.
    worth, before = np.full((count, count), -np.inf), np.zeros((count, count), int)
    worth[0, 1:] = gains[1:]
    for middle in range(1, count - 1):
        ratio = log_gap[middle, middle + 1 :] - log_gap[:middle, middle, None]
        rhythm = _RHYTHM * (0.45 - np.log1p((ratio / _RATIO_SPREAD) ** 2))
        rhythm[0] = np.where(ratio[0] < 0, 0.3, 0.6) * rhythm[0]  # a hypocotyl may be long
        rhythm[:, -1] = np.where(ratio[:, -1] < 0, 0, rhythm[:, -1])  # and a tip is still growing
        offers = worth[:middle, middle, None] + rhythm
        worth[middle, middle + 1 :] = offers.max(0) + gains[middle + 1 :]
        before[middle, middle + 1 :] = offers.argmax(0)
    row = [count - 1, int(worth[:, -1].argmax())]
    while row[-1]:
        row.append(before[row[-1], row[-2]])
    return places[row[-2:0:-1]]
