"""The main stem's centreline, ended at its apex and not in the stalks beyond."""

import numpy as np

from phenojax.geometry.neighbours import nearest
from phenojax.geometry.polylines import fit_line, points_at
from phenojax.traits.stems.attachments import Attachments
from phenojax.traits.stems.axes import Axis
from phenojax.traits.stems.centreline import Centreline, centre_tube, end_at_rim
from phenojax.traits.stems.joints import (
    find_joint,
    may_end_in_petiole,
    petiole_runs,
    side_shoot_start,
)
from phenojax.traits.stems.sample import StemSample
from phenojax.traits.stems.top_node import ended_at_top_node
from phenojax.traits.stems.tree import StemTree
from phenojax.traits.stems.wall import follow_wall

_MIN_MAIN_SHARE = 0.2  # of a ring's points, for a labelled main stem to go on
_LONGEST_OVERRUN = 8  # rings
_AIM_RINGS = 12  # of a petiole, that point back at its node


def trace_main_stem(
    sample: StemSample, tree: StemTree, main: Axis, attachments: Attachments
) -> Centreline:
    """The main stem from base to apex. Cuts what lies beyond off `main`, as a side axis."""
    step = max(sample.step, float(np.median(tree.radii[main.rings])))
    wall, crowded_from, petioles = sample.fine, None, []
    if sample.has_main_label:
        wall = wall[sample.fine_is_main]
        main.cut_after(int(np.argmax(np.cumsum(tree.main_share[main.rings] - _MIN_MAIN_SHARE))))
    elif len(sample.organs.points):
        tip = main.rings[-1]
        joint = find_joint(tree, main) if may_end_in_petiole(tree, main, attachments) else None
        petioles = petiole_runs(tree, main, attachments, joint)
        wall = wall[~np.isin(tree.fine_ring, [ring for run in petioles for ring in run])]
        departures = [ring for ring in (joint, side_shoot_start(tree, main)) if ring is not None]
        if departures:
            crowded_from = min(departures) - 2
        elif attachments.near_organ[tip]:
            crowded_from = len(main.rings) - 2
    rings = main.rings if crowded_from is None else main.rings[: max(crowded_from, 5)]
    stem = centre_tube(Centreline(tree.centres[rings], tree.radii[rings]), wall, step)
    stem = end_at_rim(stem.reversed(), wall, step).reversed()
    if crowded_from is None:
        return end_at_rim(stem, wall, step)
    stem = _back_to_top_petiole(follow_wall(stem, wall, step), tree, petioles)
    main.cut_after(int(nearest(tree.centres[main.rings], stem.line[-1:], 1)[1][0, 0]))
    return ended_at_top_node(stem, tree, main) if attachments.has_petioles else stem


def _back_to_top_petiole(stem: Centreline, tree: StemTree, petioles: list[list[int]]) -> Centreline:
    """If the traced end lies inside a petiole, the apex is where that petiole's axis came in."""
    places = stem.length - np.linspace(0, min(_LONGEST_OVERRUN * tree.step, stem.length / 4), 33)
    line = points_at(stem.line, places)
    apex = stem.length
    for run in petioles:
        centre, direction = fit_line(tree.centres[run[:_AIM_RINGS]])
        miss = np.linalg.norm(np.cross(line - centre, direction), axis=1)
        radius = np.median(tree.radii[run])
        if (
            np.linalg.norm(tree.centres[run[0]] - line[0]) < _LONGEST_OVERRUN * tree.step
            and miss[0] < radius
        ):
            inside = miss < max(miss.min() + 0.3 * radius, miss[0])
            if not inside[-1]:
                apex = min(apex, places[np.flatnonzero(inside)[-1]] + radius)
    if apex >= stem.length:
        return stem
    return stem.with_end(apex - tree.step / 2, points_at(stem.line, apex))
