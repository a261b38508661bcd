"""From a labelled, upright plant to its graph."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float, Int

from phenojax.core.classes import ClassTable
from phenojax.geometry.frame import Frame, canonical_axes, centred_columns
from phenojax.geometry.neighbours import point_spacing
from phenojax.structure.branches import as_side_axis, learned_judge
from phenojax.structure.graph import Kind, PlantGraph
from phenojax.structure.main_path import End, end_of
from phenojax.structure.placing import attachments_of, on_main_stem
from phenojax.structure.sampling import IS_STEM, roles_of, thin
from phenojax.structure.segments import Segments
from phenojax.structure.skeleton import skeleton_of
from phenojax.structure.solve import Solution, solve
from phenojax.structure.votes import cast_votes
from phenojax.structure.weights import bundled_weights

MIN_POINTS = 20
_PROBES = 500
_SAME_LABELS = 0.001  # of the main stem's points


@dataclass(frozen=True)
class Structure:
    """In the frame and unit of the points, but for `solution`."""

    graph: PlantGraph
    on_main_stem: Bool[np.ndarray, " points"]
    frame: Frame  # the plant's own, in which its stems are about 1 across
    spacing: float  # of the points that the network saw
    scan_spacing: float  # of the stem's own points, as far as thinning leaves it
    solution: Solution  # in that frame, in spacings. It has what each sample alone says
    unbound_length: float = 0.0  # the main stem's without its labels, where those changed it
    stray_labels: float = 0.0  # the share of those labels that lie off its axis


def find_structure(
    points: Float[np.ndarray, "points 3"],
    classes: Int[np.ndarray, " points"],
    instances: Int[np.ndarray, " points"],
    class_table: ClassTable,
) -> Structure | None:
    """None if the stem's points are too few, or show no axis.

    Points of the class `main_stem` bind the main stem. The network never sees that class, so a
    cloud whose main stem came from this function gives the same graph again.
    """
    roles, weights = roles_of(classes, class_table), bundled_weights()
    stem = np.flatnonzero(roles == IS_STEM)
    if len(stem) < MIN_POINTS or not (frame := own_frame(points.take(stem, axis=0))):
        return None
    upright = frame.to_upright(points)
    cloud = thin(upright, roles)
    is_stem = cloud.roles == IS_STEM
    if is_stem.sum() < MIN_POINTS:
        return None
    votes, spacing = cast_votes(cloud, weights)
    if len(votes.place) < MIN_POINTS:
        return None
    places, judge, scale = cloud.points / spacing, learned_judge(weights), spacing / frame.scale
    scan_spacing = point_spacing(places[is_stem], _PROBES) * scale

    def structure_of(solution: Solution | None) -> Structure | None:
        if not solution:
            return None
        organs = np.where(is_stem, 0, instances[cloud.rows])
        graph = PlantGraph(solution.graph.axes, attachments_of(solution.graph, places, organs))
        on_main = np.zeros(len(places) + 1, bool)
        on_main[:-1][is_stem] = on_main_stem(graph, places[is_stem], solution.skeleton.step)
        graph = graph.moved(frame.rotation * scale, frame.origin)
        return Structure(graph, on_main[cloud.cell], frame, scale, scan_spacing, solution)

    found = structure_of(solve(skeleton_of(votes), votes, places[is_stem], judge, end_of(cloud)))
    main_ids = [id_ for id_, names in class_table.items() if names == ("main_stem",)]
    labelled = np.isin(classes, main_ids, kind="sort")  # for so few ids, the default is far slower
    if labelled.sum() < MIN_POINTS:
        return found
    if found and (found.on_main_stem != labelled).sum() <= _SAME_LABELS * labelled.sum():
        return found
    stem = stem[cloud.cell[stem] >= 0]
    cells = cloud.cell[stem]
    counts = np.maximum(np.bincount(cells, minlength=len(places)), 1)
    share = np.bincount(cells, labelled[stem], len(places)) / counts
    if found:
        rows = np.flatnonzero(is_stem)
        share[rows[_below_labels(found.solution, places[rows], share[rows] > 0.5)]] = 1
    kinds = as_side_axis(votes.kinds) * (1 - share[votes.seed, None])
    kinds[:, Kind.MAIN_STEM] = share[votes.seed]
    votes, end = votes._replace(kinds=kinds), end_of(cloud) | End.LABELLED
    bound = structure_of(solve(skeleton_of(votes), votes, places[share > 0.5], judge, end))
    if not bound:
        return found
    unbound_length = found.graph.main_stem.length if found else 0.0
    stray_labels = float(1 - bound.on_main_stem[labelled].mean())
    return replace(bound, unbound_length=unbound_length, stray_labels=stray_labels)


def _below_labels(
    found: Solution, stem: Float[np.ndarray, "stem 3"], labelled: Bool[np.ndarray, " stem"]
) -> Bool[np.ndarray, " stem"]:
    """The way down from the labels, so that those on an upper shoot do not move the base."""
    axes, below = found.graph.axes, np.zeros(len(stem), bool)
    rows = np.flatnonzero(labelled)
    lowest = rows[np.argsort(stem[rows, 2])[:MIN_POINTS]]
    if not len(lowest) or stem[lowest[0], 2] <= axes[0].line[0, 2]:
        return below
    feet = Segments(axes).nearest_feet(stem)
    index = int(np.bincount(feet.axis[lowest]).argmax())
    end = feet.along[lowest][feet.axis[lowest] == index].min()
    while index >= 0:
        below |= (feet.axis == index) & (feet.along < end)
        index, end = axes[index].parent, axes[index].junction
    return below & (feet.distance < 1.5 * feet.radius + found.skeleton.step)


def own_frame(stem: Float[np.ndarray, "points 3"]) -> Frame | None:
    """Keeps z; x follows the stem's widest spread. Its grids turn and scale with the plant."""
    origin, columns = centred_columns(stem)
    rotation = np.eye(3)
    rotation[:2, :2], _, columns[:2] = canonical_axes(columns[:2])
    # These quantiles are order statistics, so they stay put when every point is given twice.
    columns.sort(axis=1)  # faster than `np.quantile`
    low, high = columns[:, np.ceil(np.multiply([0.010001, 0.989999], len(stem))).astype(int) - 1].T
    size = float(np.linalg.norm(high - low))
    return Frame(origin, rotation, 1 / size) if size > 0 else None
