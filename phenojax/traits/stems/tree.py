"""The stem's skeleton as a tree that grows from the base, across the scan's gaps."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from phenojax.geometry.neighbours import group_means, nearest
from phenojax.geometry.polylines import unit
from phenojax.traits.stems.sample import StemSample
from phenojax.traits.stems.skeleton import Skeleton, skeletonize

_LINK_SPACINGS = 2.5
_MAX_GAP = 0.3  # of the plant's size
_GAP_COST = 6.0  # per length, where scanned stem of ordinary thickness costs 1
_MIN_FRAGMENT_VOXELS = 3
_FORK_THICKENING = 0.4  # log; the thickest end may be a mere stub on a crowded fork


@dataclass(frozen=True)
class StemTree:
    """Rings of the skeleton, each joined to the one below it."""

    step: float  # the width of a ring
    centres: Float[np.ndarray, "rings 3"]
    radii: Float[np.ndarray, " rings"]
    main_share: Float[np.ndarray, " rings"]  # of the ring's points that are labelled main stem
    fine_ring: Int[np.ndarray, " fine"]
    order: list[int]  # the rings in the tree, parents first; the base is the first
    children: list[list[int]]
    parent: Int[np.ndarray, " rings"]
    gap: Float[np.ndarray, " rings"]  # unscanned length between a ring and its parent
    scanned: Float[np.ndarray, " rings"]  # scanned length between a ring and its parent
    reach: Float[np.ndarray, " rings"]  # longest scanned length from a ring's parent outward


@dataclass(frozen=True)
class _Links:
    start: Int[np.ndarray, " links"]
    stop: Int[np.ndarray, " links"]
    cost: Float[np.ndarray, " links"]


def grow_tree(sample: StemSample) -> StemTree:
    skeleton = skeletonize(sample.voxels, _LINK_SPACINGS * sample.spacing, sample.step)
    fine_ring = skeleton.ring[sample.fine_voxel]
    radii = _ring_radii(sample, skeleton, fine_ring)
    main_share = group_means(sample.fine_is_main[:, None], fine_ring)[:, 0] * sample.has_main_label

    # Where two axes touch, the thicker one and the main stem should stay in one piece.
    resistance = np.clip(np.median(radii) / radii, 0.3, 2.5) ** 2 * (1 - 0.8 * main_share)
    start, stop = np.concatenate([skeleton.edges, skeleton.edges[:, ::-1]]).T
    length = np.linalg.norm(skeleton.centres[start] - skeleton.centres[stop], axis=1)
    scanned = _Links(start, stop, length * (resistance[start] + resistance[stop]) / 2)
    bridges = _bridges(skeleton, main_share, resistance, sample.step)

    def grow(base: int, descent_cost: float) -> StemTree:
        fall = unit(skeleton.centres[bridges.start] - skeleton.centres[bridges.stop])[:, 2]
        cost = bridges.cost * (1 + descent_cost * np.maximum(fall, 0))
        parent, order = _cheapest_paths(
            [scanned, _Links(bridges.start, bridges.stop, cost)], len(radii), base
        )
        span = np.linalg.norm(skeleton.centres - skeleton.centres[parent], axis=1)
        span[base] = 0
        joined = np.zeros(len(radii), bool)
        joined[stop[parent[stop] == start]] = True
        gap = np.where(joined, 0, np.maximum(span - sample.step / 2, 0))
        order, children, reach = _drop_outliers(order, parent, gap, span - gap, sample.step)
        return StemTree(
            step=sample.step,
            centres=skeleton.centres,
            radii=radii,
            main_share=main_share,
            fine_ring=fine_ring,
            order=order,
            children=children,
            parent=parent,
            gap=gap,
            scanned=span - gap,
            reach=reach,
        )

    largest = np.argmax(np.bincount(skeleton.fragment, radii * (0.1 + main_share)))
    seed = int(np.argmin(np.where(skeleton.fragment == largest, skeleton.centres[:, 2], np.inf)))
    return grow(_find_base(grow(seed, descent_cost=0), skeleton), descent_cost=2)


def _ring_radii(
    sample: StemSample, skeleton: Skeleton, fine_ring: Int[np.ndarray, " fine"]
) -> Float[np.ndarray, " rings"]:
    """From the widest spread across the axis, which is the same for half a ring as for all."""

    def scatter(offsets: Float[np.ndarray, "rows 3"]) -> Float[np.ndarray, "rows 9"]:
        return (offsets[:, :, None] * offsets[:, None, :]).reshape(-1, 9)

    centres, around = skeleton.centres, skeleton.surroundings(2)
    spread = around @ scatter(centres) - scatter(around @ centres)
    tangent = np.linalg.eigh(spread.reshape(-1, 3, 3))[1][fine_ring, :, -1]
    offset = sample.fine - group_means(sample.fine, fine_ring)[fine_ring]
    offset -= tangent * np.einsum("ij,ij->i", offset, tangent)[:, None]
    widest = np.linalg.eigvalsh(group_means(scatter(offset), fine_ring).reshape(-1, 3, 3))[:, -1]
    return np.sqrt(np.maximum(2 * widest, (sample.spacing / 6) ** 2))


def _bridges(
    skeleton: Skeleton,
    main_share: Float[np.ndarray, " rings"],
    resistance: Float[np.ndarray, " rings"],
    step: float,
) -> _Links:
    """Ways across gaps. One is cheap if it is short and continues the ends that it joins."""
    centres = skeleton.centres
    solid = np.bincount(skeleton.fragment[skeleton.ring])[skeleton.fragment] >= _MIN_FRAGMENT_VOXELS
    ends, rings = np.flatnonzero(skeleton.is_end & solid), np.flatnonzero(solid)
    if not len(ends):
        return _Links(ends, ends, np.zeros(0))
    targets = np.hstack(
        [
            rings[nearest(centres[rings], centres[ends], 48)[1]],
            ends[nearest(centres[ends], centres[ends], 16)[1]],
        ]
    )
    end, target = np.repeat(ends, targets.shape[1]), targets.ravel()
    across = centres[target] - centres[end]
    length = np.linalg.norm(across, axis=1)
    leaving = np.einsum("ij,ij->i", unit(across), skeleton.headings[end])
    arriving = -np.einsum("ij,ij->i", unit(across), skeleton.headings[target])
    arriving = np.where(skeleton.is_end[target], np.maximum(arriving, 0.6), 0.6)
    cost = _GAP_COST * length * (1 + 5 * (1 - leaving)) * (1 + 2 * (1 - arriving))
    cost *= np.sqrt(length / (2 * step)) * (1 - 0.8 * main_share[end] * main_share[target])
    # Two ends that face each other are one axis, and nearly as good a way as if it were scanned.
    resistance = skeleton.surroundings(3) @ resistance
    cost *= np.minimum(np.maximum(resistance[end], resistance[target]), 1)
    # So are an end and the fork it points at, if both are much thicker than the plant's stalks.
    stout = np.maximum(resistance[end], resistance[target]) < 0.5
    arriving = np.where(stout, np.maximum(arriving, leaving - 0.03), arriving)
    askew = 2 - leaving - arriving
    facing = length * np.maximum(resistance[end], resistance[target]) * (1.5 + (askew / 0.1) ** 2)
    facing *= np.maximum(length / (5 * step), 1)
    cost = np.where(arriving > 0.8, np.minimum(cost, facing), cost)
    apart = skeleton.fragment[end] != skeleton.fragment[target]
    keep = (length > 0) & (length < _MAX_GAP) & (apart | (np.minimum(leaving, arriving) > 0.8))
    end, target, cost = end[keep], target[keep], cost[keep]
    # An axis is entered at its end. Entering it from the side is the rarer reading.
    return _Links(np.append(target, end), np.append(end, target), np.append(cost, 2 * cost))


def _cheapest_paths(
    links: list[_Links], count: int, base: int
) -> tuple[Int[np.ndarray, " rings"], list[int]]:
    """Each ring's parent on its way to the base, and the rings reached, parents first."""
    pair = np.concatenate([each.start * count + each.stop for each in links])
    cost = np.concatenate([each.cost for each in links]) + 1e-9
    by_cost = np.argsort(cost)
    pair, cheapest = np.unique(pair[by_cost], return_index=True)
    graph = coo_array((cost[by_cost][cheapest], np.divmod(pair, count)), shape=(count, count))
    distance, parent = dijkstra(graph.tocsr(), indices=base, return_predecessors=True)
    order = np.argsort(distance, kind="stable")[: np.isfinite(distance).sum()]
    return np.maximum(parent, -1), order.tolist()


def _drop_outliers(
    order: list[int],
    parent: Int[np.ndarray, " rings"],
    gap: Float[np.ndarray, " rings"],
    scanned: Float[np.ndarray, " rings"],
    step: float,
) -> tuple[list[int], list[list[int]], Float[np.ndarray, " rings"]]:
    """Cuts off whatever is too short to justify the gap that leads to it."""
    children: list[list[int]] = [[] for _ in parent]
    reach = scanned.copy()
    for ring in order[:0:-1]:
        if gap[ring] <= step + 2 * (reach[ring] - scanned[ring]):
            below = parent[ring]
            children[below].append(ring)
            reach[below] = max(reach[below], scanned[below] + reach[ring])
    kept = order[:1]
    for ring in kept:
        kept.extend(children[ring])
    return kept, children, reach


def _find_base(tree: StemTree, skeleton: Skeleton) -> int:
    """The end that is low and thick. A drooping branch may hang lower, but it is thinner."""
    ends = np.array([tree.order[0], *(ring for ring in tree.order if not tree.children[ring])])
    around = skeleton.surroundings(5)
    height = tree.centres[ends, 2]
    thickness = (around @ np.log(tree.radii))[ends]
    thickness = np.minimum(thickness, thickness.max() - _FORK_THICKENING)
    score = 1.5 * thickness + 2 * (around @ tree.main_share)[ends] - 8 * height
    near = np.linalg.norm(tree.centres[ends] - tree.centres[ends[np.argmax(score)]], axis=1) < 0.05
    return int(ends[near][np.argmin(height[near])])
