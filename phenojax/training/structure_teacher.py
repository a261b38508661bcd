"""Model-labelled graphs of real plants, so that any part of a scan's points learns to give the
graph of the whole."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import joblib
import numpy as np
from jaxtyping import Float, Int

from phenojax import io
from phenojax.datasets.graphs import UNKNOWN, GraphedPlant
from phenojax.geometry.frame import Frame
from phenojax.io.labelled import read_labelled
from phenojax.structure.branches import Candidate, Judge, learned_judge
from phenojax.structure.graph import Kind, PlantGraph
from phenojax.structure.main_path import end_of
from phenojax.structure.sampling import IS_LEAF, IS_STEM, roles_of, thin
from phenojax.structure.segments import Segments
from phenojax.structure.skeleton import skeleton_of
from phenojax.structure.solve import solve
from phenojax.structure.votes import cast_votes
from phenojax.structure.weights import Weights

_JUNCTION_REACH = 0.05  # of the plant's size
_SHRINKING = 0.96  # a stem that loses more than this between dates was misread on one of them
_STALK_TRUST = 0.4


@dataclass(frozen=True)
class RealGraphs:
    """The `train` scans of a labelled folder that have an up direction."""

    path: str
    weight: float = 1.0
    budget: int = 4096
    junctions: str = ""  # a table in the folder with the `file`, `x`, `y` and `z` of every branch
    credit: str = "not stated"
    licence: str = "not stated"

    def labelled_by(self, teacher: Weights) -> list[GraphedPlant]:
        """A plant neither shrinks nor loses nodes. Dates that say otherwise teach less."""
        scans = io.find_scans([self.path])
        scans = [scan for scan in scans if scan.cells.get("split") == "train" and scan.up]
        seasons = itertools.groupby(sorted(scans, key=_in_season), lambda scan: scan.plant)
        graphed, plants = joblib.delayed(lambda dates: list(self._graphed(dates, teacher))), []
        for season in joblib.Parallel(-1)(graphed(list(dates)) for _, dates in seasons):
            stems = [plant.graph.main_stem for plant in season]
            growing = _longest_rise([stem.length for stem in stems], _SHRINKING)
            counted = _longest_rise([len(stems[date].nodes) for date in growing], 1)
            plants += [
                replace(season[date], node_trust=float(at in counted and not self.junctions))
                for at, date in enumerate(growing)
            ]
        return plants

    def _graphed(self, scans: list[io.Scan], teacher: Weights) -> Iterator[GraphedPlant]:
        for scan in scans:
            cloud = read_labelled(scan)
            assert cloud.classes is not None and scan.classes and scan.up
            frame = Frame.around(cloud.points, np.array(scan.up))
            points, roles = frame.to_upright(cloud.points), roles_of(cloud.classes, scan.classes)
            junctions = frame.to_upright(self._junctions_of(scan)) if self.junctions else None
            if plant := _taught(points, roles, junctions, teacher):
                leaves = len(
                    set(() if cloud.instances is None else cloud.instances[roles == IS_LEAF])
                )
                yield _with_nodes_for(leaves, plant) if leaves > 1 else plant

    def _junctions_of(self, scan: io.Scan) -> Float[np.ndarray, "junctions 3"]:
        rows = io.read_table(Path(self.path, self.junctions)).rows
        own = [
            [row[axis] or "nan" for axis in "xyz"] for row in rows if row["file"] == scan.path.name
        ]
        return np.array(own, float).reshape(-1, 3)


def _in_season(scan: io.Scan) -> tuple[str, str]:
    return scan.plant or "", str(scan.date)


def _longest_rise(values: list[float], tolerance: float) -> list[int]:
    """The most places at which no value falls below `tolerance` times the one before."""
    rises: list[list[int]] = []
    for place, value in enumerate(values):
        before = (rise for rise in rises if value >= tolerance * values[rise[-1]])
        rises.append([*max(before, key=len, default=[]), place])
    return max(rises, key=len, default=[])


def _taught(
    points: Float[np.ndarray, "points 3"],
    roles: Int[np.ndarray, " points"],
    junctions: Float[np.ndarray, "junctions 3"] | None,
    teacher: Weights,
) -> GraphedPlant | None:
    size = np.ptp(points, axis=0).max()
    cloud = thin(points / size, roles)
    votes, spacing = cast_votes(cloud, teacher)
    judge, unit = learned_judge(teacher), size * spacing
    if junctions is not None:
        judge = _by_junctions(list(junctions / unit), _JUNCTION_REACH / spacing)
    skeleton = skeleton_of(votes)
    solution = solve(
        skeleton, votes, cloud.points[cloud.roles == IS_STEM] / spacing, judge, end_of(cloud)
    )
    if not solution or (junctions is not None and len(solution.graph.branches) < len(junctions)):
        return None
    axes = _axes_of(solution.graph, points / unit, roles == IS_STEM, skeleton.step)
    trust = [1 if axis.kind <= Kind.BRANCH else _STALK_TRUST for axis in solution.graph.axes]
    graph = solution.graph.moved(np.eye(3) * unit, np.zeros(3))
    return GraphedPlant(points, roles, graph, axes, np.array(trust))


def _with_nodes_for(leaves: int, plant: GraphedPlant) -> GraphedPlant:
    """Some two leaves share a node, so there are fewer nodes. The most crowded are left out."""
    stem, *others = plant.graph.axes
    nodes = stem.nodes
    while len(nodes) >= leaves:
        nodes = np.delete(nodes, np.diff(nodes).argmin())
    return replace(plant, graph=PlantGraph((replace(stem, nodes=nodes), *others)))


def _by_junctions(left: list[Float[np.ndarray, "3"]], reach: float) -> Judge:
    """A candidate is a branch if it starts at a known junction that no other has taken."""

    def judge(candidate: Candidate) -> Float[np.ndarray, " 1+samples"]:
        apart = np.linalg.norm(np.reshape(left, (-1, 3)) - candidate.axis.line[0], axis=1)
        if is_branch := bool((apart < reach).any()):
            del left[np.nanargmin(apart)]
        return np.full(len(candidate.cues), float(is_branch))

    return judge


def _axes_of(
    graph: PlantGraph, points: Float[np.ndarray, "points 3"], is_stem: np.ndarray, step: float
) -> Int[np.ndarray, " points"]:
    feet, axes = Segments(graph.axes).nearest_feet(points[is_stem]), np.full(len(points), -1)
    axes[is_stem] = np.where(feet.distance < 1.5 * feet.radius + 2 * step, feet.axis, UNKNOWN)
    return axes
