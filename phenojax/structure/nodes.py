"""Nodes from their density along an axis. Where several are too close to show apart, the density
still adds up to their number."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.signal import find_peaks

from phenojax.geometry.polylines import profile
from phenojax.structure.votes import Votes

_STATION = 0.4  # in spacings
_PEAK = 2.4  # in spacings: nearly all of a clear node's density lies this near it
_VALLEY = 0.5  # of the lower peak beside it: a deeper one parts two groups of nodes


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
    valleys = find_peaks(-np.log(share + 1e-9), prominence=-np.log(_VALLEY))[0]
    nodes = []
    for low, high in zip(below[[0, *valleys]], below[[*valleys, -1]], strict=True):
        count = int(high - low + 0.5)
        nodes += [low + (high - low) * (n + 0.5) / count for n in range(count)]
    totals = [1 + shares(weight * (votes.sample == n)).sum() for n in range(samples)]
    places = np.interp(nodes, below, edges)
    peaked = np.interp(places + _PEAK, edges, below) - np.interp(places - _PEAK, edges, below)
    unclear = float(np.clip(2 - 3 * peaked, 0, 1).sum())
    return Nodes(np.append(places, length), np.array(totals), unclear)
