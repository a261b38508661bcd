"""Pools the votes into vertices along the axes, and joins those into the cheapest tree."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from phenojax.geometry.arborescence import cheapest_arborescence
from phenojax.geometry.neighbours import group_means, nearest
from phenojax.geometry.polylines import unit
from phenojax.geometry.voxels import voxel_means
from phenojax.structure.votes import Votes

_STEP = 1.3  # in spacings
_CANDIDATES = 10
_LONGEST_GAP = 0.35  # of the plant's size
# Which kinds (columns) may bear which (rows). Their order is that of `Kind`.
_MAY_BEAR = np.array(
    [[0, 0, 0, 0, 0], [1, 1, 0, 0, 0], [1, 1, 0.3, 0, 0.3], [1, 1, 0, 0.3, 0.5], [1, 1, 0, 0, 0.3]]
)


class Vertices(NamedTuple):
    """The means of the votes around each."""

    place: Float[np.ndarray, "vertices 3"]
    direction: Float[np.ndarray, "vertices 3"]
    ahead: Float[np.ndarray, "vertices 3"]
    start: Float[np.ndarray, "vertices 3"]
    radius: Float[np.ndarray, " vertices"]
    kinds: Float[np.ndarray, "vertices kinds"]
    below_apex: Float[np.ndarray, " vertices"]
    support: Float[np.ndarray, " vertices"]  # up to 1, for one that every sample saw well


class Links(NamedTuple):
    """Each runs from a vertex towards the base."""

    child: Int[np.ndarray, " links"]
    bearer: Int[np.ndarray, " links"]
    cost: Float[np.ndarray, " links"]


class Skeleton(NamedTuple):
    vertices: Vertices
    parent: Int[np.ndarray, " vertices"]  # -1 for the root of each piece
    bend: Float[np.ndarray, " vertices"]  # how unlike its parent's axis a vertex's is, from 0
    owner: Int[np.ndarray, " votes"]  # each vote's vertex
    step: float
    links: Links  # all that were considered


def skeleton_of(votes: Votes) -> Skeleton:
    # The votes of a stout stem scatter more widely.
    step = max(_STEP, 0.6 * float(np.quantile(votes.radius, 0.7)))
    owner = _owners(votes, step)
    vertices = _pooled(votes, owner)
    count = len(vertices.place)
    child = np.repeat(np.arange(count), _CANDIDATES)
    bearer = nearest(vertices.place, vertices.place, _CANDIDATES + 1)[1][:, 1:].ravel()
    cost, _ = _link_costs(vertices, child, bearer, step)

    # Gaps show as pieces in a tree of short links. Their roots may then link to any vertex.
    parent = cheapest_arborescence(child, bearer, cost, np.full(count, 4.0))
    roots = np.flatnonzero(parent < 0)
    far_child, far_bearer = _far_links(vertices, roots, _piece_of(parent), step)
    far_cost, _ = _link_costs(vertices, far_child, far_bearer, step)
    size = np.linalg.norm(np.ptp(vertices.place, axis=0))
    child, bearer = np.append(child, far_child), np.append(bearer, far_bearer)
    unjoined = np.full(count, 8 + 0.3 * _LONGEST_GAP * size / step)
    links = Links(child, bearer, np.append(cost, far_cost))
    parent = cheapest_arborescence(*links, unjoined)
    bend = _link_costs(vertices, np.arange(count), parent, step)[1]
    return Skeleton(vertices, parent, bend, owner, step, links)


def _owners(votes: Votes, step: float) -> Int[np.ndarray, " votes"]:
    """Groups around places at least `step` apart, the best supported first."""
    cells, cell = voxel_means(votes.place, step / 2)
    cells = _drawn_together(cells, cell, votes, step)
    first, second = KDTree(cells).query_pairs(step, output_type="ndarray").T
    mass = np.bincount(cell, votes.weight)
    ends = np.append(first, second), np.append(second, first)
    near = csr_array((np.ones(len(ends[0])), ends), shape=(len(cells), len(cells)))
    starts, others = near.indptr.tolist(), near.indices
    free, centres = np.ones(len(cells), bool), []
    for index in np.argsort(-mass - 0.3 * (near @ mass), kind="stable").tolist():
        if free[index]:
            centres.append(index)
            free[others[starts[index] : starts[index + 1]]] = False
    return np.unique(nearest(cells[centres], cells, 1)[1][cell, 0], return_inverse=True)[1]


def _drawn_together(
    cells: Float[np.ndarray, "cells 3"], cell: Int[np.ndarray, " votes"], votes: Votes, step: float
) -> Float[np.ndarray, "cells 3"]:
    """Each moves across its axis, to the middle of those that run the same way beside it."""
    mass = np.bincount(cell, votes.weight)
    direction = unit(group_means(votes.direction, cell))
    distance, near = nearest(cells, cells, 12)
    alike = np.maximum(np.einsum("ci,cki->ck", direction, direction[near]), 0) ** 8
    weight = mass[near] * alike * np.exp(-0.5 * (distance / step) ** 2) + 1e-12
    weight /= weight.sum(1, keepdims=True)
    for _ in range(2):
        pull = np.einsum("ck,cki->ci", weight, cells[near]) - cells
        cells = cells + pull - direction * np.einsum("ci,ci->c", pull, direction)[:, None]
    return cells


def _pooled(votes: Votes, owner: Int[np.ndarray, " votes"]) -> Vertices:
    mass = np.bincount(owner, votes.weight)
    mean = csr_array((votes.weight / mass[owner], (owner, np.arange(len(owner)))))
    return Vertices(
        mean @ votes.place,
        unit(mean @ votes.direction),
        unit(mean @ votes.ahead),
        mean @ votes.start,
        mean @ votes.radius,
        mean @ votes.kinds,
        mean @ votes.below_apex,
        np.minimum(mass / (0.5 * votes.samples), 1),
    )


def _link_costs(
    vertices: Vertices,
    child: Int[np.ndarray, " links"],
    bearer: Int[np.ndarray, " links"],
    step: float,
) -> tuple[Float[np.ndarray, " links"], Float[np.ndarray, " links"]]:
    """A link runs towards the base, and either follows an axis or ends where that axis starts.

    The second array is the cost of taking it as the former.
    """

    def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", first, second)

    link = vertices.place[bearer] - vertices.place[child]
    length, direction = np.sqrt(dot(link, link)) + 1e-9, vertices.direction[child]
    aim = np.maximum(dot(link, direction), dot(link, vertices.ahead[child])) / length
    cost = length / step * (0.3 + 3 * (1 - aim)) + 0.7 * (1 - vertices.support[bearer])

    kinds, start = vertices.kinds[child], vertices.start[child]
    follows = 3 * (1 - dot(direction, vertices.direction[bearer]))
    follows -= np.log(dot(kinds, vertices.kinds[bearer]) + 0.02)
    miss = np.linalg.norm(link - start, axis=1) / (step + 0.25 * np.sqrt(dot(start, start)))
    starts = 0.6 * miss - np.log(dot(kinds @ _MAY_BEAR, vertices.kinds[bearer]) + 0.02)
    return cost + np.minimum(follows, 0.5 + starts), follows


def _piece_of(parent: Int[np.ndarray, " vertices"]) -> Int[np.ndarray, " vertices"]:
    root = np.where(parent < 0, np.arange(len(parent)), parent)
    while (root[root] != root).any():
        root = root[root]
    return root


def _far_links(
    vertices: Vertices, roots: Int[np.ndarray, " roots"], piece: np.ndarray, step: float
) -> tuple[Int[np.ndarray, " links"], Int[np.ndarray, " links"]]:
    """For each root, the vertices of other pieces that lie best on its way."""
    link = vertices.place - vertices.place[roots, None]
    length = np.sqrt(np.einsum("rvi,rvi->rv", link, link))
    heading = unit(vertices.direction + vertices.ahead)[roots]
    detour = 1.1 * length - np.einsum("rvi,ri->rv", link, heading)
    detour[piece == roots[:, None]] = np.inf
    best = np.argsort(detour, axis=1)[:, : 3 * _CANDIDATES]
    usable = np.isfinite(np.take_along_axis(detour, best, axis=1))
    return np.broadcast_to(roots[:, None], best.shape)[usable], best[usable]
