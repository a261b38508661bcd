"""Cuts what hangs on the main stem into branches, petioles, fruit stalks and stubs."""

from __future__ import annotations

import heapq
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from phenojax.structure.branches import Candidates, Judge, as_side_axis
from phenojax.structure.graph import Axis, Kind
from phenojax.structure.main_stem import MainStem
from phenojax.structure.paths import Paths
from phenojax.structure.skeleton import Skeleton
from phenojax.structure.votes import Votes

_WORTH_JUDGING = 0.25  # the chance of being a branch that a path's vertices must exceed


class SideAxes(NamedTuple):
    axes: list[Axis]  # the main stem first
    vertex_axes: Int[np.ndarray, " vertices"]  # -1 for one that is not joined to the base
    branch_counts: Int[np.ndarray, "samples 2"]  # of every order and of the first, by each sample
    branch_doubt: float  # how many branches are expected to be false or missed


def split_axes(skeleton: Skeleton, main: MainStem, votes: Votes, judge: Judge) -> SideAxes:
    skeleton = skeleton._replace(parent=np.where(main.vertices, -1, skeleton.parent))
    kinds = as_side_axis(skeleton.vertices.kinds)
    as_branch = Paths(skeleton, kinds[:, Kind.BRANCH] - _WORTH_JUDGING)
    as_any = Paths(skeleton, np.ones(len(kinds)))
    children: list[list[int]] = [[] for _ in range(len(kinds) + 1)]
    for vertex, below in enumerate(skeleton.parent.tolist()):
        children[below].append(vertex)

    axes, vertex_axes = [main.axis], np.full(len(kinds), -1)
    candidates = Candidates(skeleton, votes, axes)
    counts, doubt = np.zeros((votes.samples, 2), int), 0.0
    # The likeliest branch comes first, so that a second strand of it is seen to lie in it.
    waiting: list[tuple[float, int, int]] = []

    def take(path: list[int], axis: int) -> None:
        vertex_axes[path] = axis
        for side in (child for vertex in path for child in children[vertex]):
            if vertex_axes[side] < 0:
                heapq.heappush(waiting, (-as_branch.worth[side], side, axis))

    take(np.flatnonzero(main.vertices).tolist(), 0)
    while waiting:
        _, first, bearer = heapq.heappop(waiting)
        path = as_branch.best_from(first)
        if as_branch.worth[first] > 0.5 and len(path) > 1:
            if not (candidate := candidates.along(path, bearer)):
                take(path, bearer)
                continue
            chance, *by_sample = judge(candidate)
            counts += np.outer(np.array(by_sample) > 0.5, [1, candidate.axis.parent == 0])
            doubt += min(chance, 1 - chance)
            if chance > 0.5:
                take(candidate.path, len(axes))
                candidates.accept(candidate)
                continue
        path = as_any.best_from(first)
        stalk = _stalk(skeleton, path, kinds, bearer, axes[bearer])
        take(path, len(axes) if stalk else bearer)
        axes += [stalk] if stalk else []
    return SideAxes(axes, vertex_axes, counts, doubt)


def _stalk(
    skeleton: Skeleton,
    path: list[int],
    kinds: Float[np.ndarray, "vertices kinds"],
    index: int,
    bearer: Axis,
) -> Axis | None:
    """None for one that does not reach out of its bearer."""
    vertices = skeleton.vertices
    places = vertices.place[path]
    apart = np.square(bearer.line - places[[0, -1], None]).sum(2)
    foot, beside = apart.argmin(1)
    if apart[1, beside] < (bearer.radii[beside] + skeleton.step) ** 2:
        return None
    kind = Kind(Kind.PETIOLE + int(kinds[path, Kind.PETIOLE :].sum(0).argmax()))
    line, radii = np.vstack([bearer.line[foot], places]), vertices.radius[[path[0], *path]]
    return Axis(kind, line, radii, parent=index, junction=float(bearer.along[foot]))
