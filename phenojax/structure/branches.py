"""Paths that may be branches: where each starts, and the small network that judges them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.spatial.distance import cdist
from scipy.special import expit

from phenojax.geometry.polylines import smoothed, unit
from phenojax.structure.graph import Axis, Kind
from phenojax.structure.segments import Feet, Segments
from phenojax.structure.skeleton import Skeleton
from phenojax.structure.votes import Votes
from phenojax.structure.weights import Weights


class Candidate(NamedTuple):
    axis: Axis
    path: list[int]  # its vertices
    cues: Float[np.ndarray, "1+samples cues"]  # by all the votes, and then by each sample's


Judge = Callable[[Candidate], Float[np.ndarray, " 1+samples"]]  # its chances of being a branch


def branch_logits(weights: Mapping[str, Any], cues: Float[Any, "rows cues"]) -> Float[Any, " rows"]:
    hidden = cues.__array_namespace__().tanh(cues @ weights["judge/hidden"] + weights["judge/bias"])
    return hidden @ weights["judge/output"] + cues @ weights["judge/direct"]


def learned_judge(weights: Weights) -> Judge:
    return lambda candidate: expit(branch_logits(weights, candidate.cues))


def as_side_axis(kinds: Float[np.ndarray, "rows kinds"]) -> Float[np.ndarray, "rows kinds"]:
    """Given that it is not the main stem. What looks like nothing else is a rival shoot."""
    kinds = kinds.copy()
    kinds[:, Kind.BRANCH] += 0.02 * kinds[:, Kind.MAIN_STEM] + 1e-9
    kinds[:, Kind.MAIN_STEM] = 0
    return kinds / kinds.sum(1, keepdims=True)


class Candidates:
    """Draws branches onto the shoots among `axes`, and adds to them those that are accepted."""

    def __init__(self, skeleton: Skeleton, votes: Votes, axes: list[Axis]) -> None:
        self._skeleton, self._axes = skeleton, axes
        self._shoots = {0: Segments(axes[:1])}
        self._lines, self._radii = axes[0].line, axes[0].radii
        self._chances = _branch_chances(votes, skeleton)

    def accept(self, candidate: Candidate) -> None:
        self._shoots[len(self._axes)] = Segments([candidate.axis])
        self._axes.append(candidate.axis)
        self._lines = np.vstack([self._lines, candidate.axis.line])
        self._radii = np.append(self._radii, candidate.axis.radii)

    def along(self, path: list[int], bearer: int) -> Candidate | None:
        """None if it runs within the shoots that are known."""
        vertices, step = self._skeleton.vertices, self._skeleton.step
        clearance = (cdist(vertices.place[path], self._lines) - self._radii).min(1)
        clearance = (clearance - vertices.radius[path] / 2) / step
        if clearance.max() < 0.6:
            return None
        # It ends where its vertices are, on balance, no longer of a branch.
        first = int(np.argmax(clearance > 0.6))
        kept = 1 + max(int(np.cumsum(self._chances[path, 0] - 0.45).argmax()), first + 1)
        free = np.clip(clearance, 0, 2) / 2
        while bearer not in self._shoots:
            bearer = self._axes[bearer].parent
        axis, missed = self._axis(path[:kept], min(first, len(path) - 1), bearer)
        cues = self._cues(path, axis, free, float(clearance.max()), missed)
        return Candidate(axis, path[:kept], cues)

    def _axis(self, path: list[int], first: int, bearer: int) -> tuple[Axis, float]:
        """It starts where its first vertices say. Also gives how far that is from its parent."""
        vertices, step, axes = self._skeleton.vertices, self._skeleton.step, self._axes
        places, radii, starts = vertices.place[path], vertices.radius[path], vertices.start[path]
        weight = vertices.support[path] / (1 + (np.linalg.norm(starts, axis=1) / 6) ** 4)
        weight *= np.exp(-np.abs(np.arange(len(path)) - first) / 4) * self._chances[path, 0]
        start = np.average(places + starts, 0, weight + 1e-12)
        foot = self._foot(bearer, start)
        # Two branches of one node may run together at first, so that one seems to bear the other.
        parent = axes[bearer].parent
        if bearer and foot.along[0] < axes[parent].radius_at(axes[bearer].junction) + 2 * step:
            bearer, foot = parent, self._foot(parent, start)
        line = places[first:] if len(path) - first < 3 else smoothed(places[first:], 0.8)
        line = np.vstack([foot.place, line])
        line[-1] -= vertices.direction[path[-1]] * step / 2
        radii = np.append(radii[first], radii[first:])
        axis = Axis(Kind.BRANCH, line, radii, parent=bearer, junction=float(foot.along[0]))
        return axis, float(foot.distance[0])

    def _foot(self, shoot: int, place: Float[np.ndarray, "3"]) -> Feet:
        segments = self._shoots[shoot]
        return segments.feet_among(place[None], np.arange(len(segments.axis))[None])

    def _cues(
        self, path: list[int], axis: Axis, free: np.ndarray, clearance: float, missed: float
    ) -> Float[np.ndarray, "1+samples cues"]:
        vertices, step = self._skeleton.vertices, self._skeleton.step
        main, parent, support = self._axes[0], self._axes[axis.parent], vertices.support[path]
        weight, chances = free * support + 1e-6, self._chances[path]
        early = weight * np.exp(-np.cumsum(weight) / 5)
        evidence = np.cumsum(weight[:, None] * (chances - 0.5), axis=0).max(0)
        voted = [np.arcsinh(evidence), 3 * weight @ chances / weight.sum() - 1.5]
        voted += [3 * early @ chances / early.sum() - 1.5, np.arcsinh(weight @ chances**4)]
        heading = unit(axis.at(6 * step) - axis.line[0])
        siblings = [self._axes[n] for n in self._shoots if n] or [main]
        beside = min(siblings, key=lambda each: np.square(each.line[0] - axis.line[0]).sum())
        shape: list[Any] = [
            np.log([weight.sum() + 0.5, clearance, axis.length / step / 5]),
            np.log([10 * axis.length / main.length, 20 * clearance * step / main.length]),
            np.log1p([missed / step, np.diff(axis.along).max() / step, axis.along[1] / step]),
            np.log1p([(parent.length - axis.junction) / step, axis.junction / step]) / 2,
            [np.log1p(np.linalg.norm(beside.line[0] - axis.line[0]) / step) / 2],
            [heading @ unit(beside.at(6 * step) - beside.line[0])],
            [heading @ unit(np.subtract(*parent.at(axis.junction + np.array([3, -3]) * step)))],
            [np.log1p(np.linalg.norm(vertices.start[path], axis=1).min() / step)],
            [axis.parent > 0, support.mean(), free.mean(), vertices.radius[path].mean() / step],
            3 * weight @ vertices.kinds[path] / weight.sum(),
            [np.log1p(len(self._shoots)) / 2, 1],
        ]
        constant = np.concatenate(shape)
        return np.column_stack([*voted, np.tile(constant, (len(evidence), 1))])


def _branch_chances(votes: Votes, skeleton: Skeleton) -> Float[np.ndarray, "vertices 1+samples"]:
    pooled = as_side_axis(skeleton.vertices.kinds)[:, Kind.BRANCH, None]
    shape = len(pooled), votes.samples
    cell, chance = (
        skeleton.owner * shape[1] + votes.sample,
        as_side_axis(votes.kinds)[:, Kind.BRANCH],
    )
    sums, masses = (
        np.bincount(cell, votes.weight * x, shape[0] * shape[1]).reshape(shape) for x in (chance, 1)
    )
    return np.column_stack([pooled, (sums + 1e-3 * pooled) / (masses + 1e-3)])
