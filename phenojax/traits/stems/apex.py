"""Where a shoot ends, when the path along it runs on into a petiole or a stalk."""

import numpy as np
from jaxtyping import Bool, Float
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter1d

from phenojax.geometry.neighbours import nearest
from phenojax.geometry.polylines import fit_line, points_at, turns
from phenojax.traits.stems.axes import Axis
from phenojax.traits.stems.bearing import Bearing
from phenojax.traits.stems.centreline import Tube, centre_tube, end_at_rim
from phenojax.traits.stems.sample import StemSample
from phenojax.traits.stems.tree import StemTree
from phenojax.traits.stems.wall import follow_wall

_SPAN_RINGS = 6
_JOINT_TURN = np.radians(24)
_JOINT_THINNING = 0.6  # log of the ratio of radii
_STUB = 0.015  # of the plant's size: the shortest side axis that is more than noise
_LONGEST_OVERRUN = 8  # rings
_KNOT = 0.3  # a ring this much thicker than its neighbours, as a log, has something on it


def trace_main_stem(sample: StemSample, tree: StemTree, main: Axis, bearing: Bearing) -> Tube:
    """The main stem from base to apex. Cuts what lies beyond off `main`, as a side axis."""
    step = max(sample.step, float(np.median(tree.radii[main.rings])))
    wall, crowded_from, petioles = sample.fine, None, []
    if sample.has_main_label:
        wall = wall[sample.fine_is_main]
        main.cut_after(int(np.argmax(np.cumsum(tree.main_share[main.rings] - 0.2))))
    elif len(sample.organs.points):
        tip = main.rings[-1]
        joint = find_joint(tree, main) if bearing.ends_in_leaf[tip] else None
        petioles = _petioles(tree, main, bearing, joint)
        wall = wall[~np.isin(tree.fine_ring, [ring for run in petioles for ring in run])]
        departures = [ring for ring in (joint, _side_shoot_start(tree, main)) if ring is not None]
        if departures:
            crowded_from = min(departures) - 2
        elif bearing.near_organ[tip]:
            crowded_from = len(main.rings) - 2
    rings = main.rings if crowded_from is None else main.rings[: max(crowded_from, 5)]
    stem = centre_tube(Tube(tree.centres[rings], tree.radii[rings]), wall, step)
    stem = end_at_rim(stem.reversed(), wall, step).reversed()
    if crowded_from is None:
        return end_at_rim(stem, wall, step)
    stem = _back_to_top_petiole(follow_wall(stem, wall, step), tree, petioles)
    main.cut_after(int(nearest(tree.centres[main.rings], stem.line[-1:], 1)[1][0, 0]))
    return stem


def find_joint(tree: StemTree, axis: Axis) -> int | None:
    """The ring at which the stalk that ends this axis begins, if the axis shows one.

    A stalk is smooth, so this is the last place where the axis turns or thins. Half as much is
    enough where something else is attached there too.
    """
    if len(axis.rings) < 2 * _SPAN_RINGS:
        return None
    strength, knots = _joint_signs(tree, axis)
    knots[_forks(tree, axis)] = True
    is_joint = strength > np.where(maximum_filter1d(knots, 3), 0.55, 1.1)
    is_joint[:3] = is_joint[-3:] = False
    if not is_joint.any():
        return None
    last = int(np.flatnonzero(is_joint)[-1])
    first = max(last - _SPAN_RINGS, 3)
    return first + int(np.argmax((strength * is_joint)[first : last + 1]))


def _petioles(tree: StemTree, main: Axis, bearing: Bearing, joint: int | None) -> list[list[int]]:
    """Rings that are surely not main stem: the long, plain runs that end in a leaf."""
    petioles = []
    for axis in main.family():
        if bearing.ends_in_leaf[axis.rings[-1]] and (axis is not main or joint is not None):
            start = max(_forks(tree, axis), default=0) if axis is not main else joint or 0
            if len(axis.rings) - start > 2 * _SPAN_RINGS:
                run = np.array(axis.rings[start + 2 :])
                # Its first rings may still hold the stem, which makes them thicker.
                petioles.append(run[tree.radii[run] < 1.25 * np.median(tree.radii[run])].tolist())
    return petioles


def _back_to_top_petiole(stem: Tube, tree: StemTree, petioles: list[list[int]]) -> Tube:
    """If the traced end lies inside a petiole, the apex is where that petiole's axis came in."""
    places = stem.length - np.linspace(0, min(_LONGEST_OVERRUN * tree.step, stem.length / 4), 33)
    line = points_at(stem.line, places)
    apex = stem.length
    for run in petioles:
        centre, direction = fit_line(tree.centres[run[: 2 * _SPAN_RINGS]])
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


def _forks(tree: StemTree, axis: Axis) -> list[int]:
    return [side.fork for side in axis.sides if tree.reach[side.rings[0]] > _STUB]


def _side_shoot_start(tree: StemTree, main: Axis) -> int | None:
    """A fork near the top where the path left a short apex for a longer, thinner side shoot."""
    strength = maximum_filter1d(_joint_signs(tree, main)[0], 3)
    near_top = (fork for fork in _forks(tree, main) if fork > 0.7 * len(main.rings))
    return min((fork for fork in near_top if strength[fork] > 1.6), default=None)


def _joint_signs(
    tree: StemTree, axis: Axis
) -> tuple[Float[np.ndarray, " rings"], Bool[np.ndarray, " rings"]]:
    """How sharply the axis turns and thins at each ring, and whether the ring is a knot."""
    # The added constant keeps the noise of a barely resolved stalk from looking like a change.
    centres, radii = tree.centres[axis.rings], np.log(tree.radii[axis.rings] + tree.step / 8)
    # Forks only ever thicken a ring, so a low quantile is the axis's own radius.
    padded = np.pad(radii, _SPAN_RINGS + 1, "reflect")
    typical = np.quantile(sliding_window_view(padded, _SPAN_RINGS), 0.3, axis=1)
    below, above = typical[: len(radii)], typical[-len(radii) :]
    strength = turns(centres, _SPAN_RINGS, skip=1) / _JOINT_TURN
    strength += np.maximum(below - above, 0) / _JOINT_THINNING
    return strength, radii > np.minimum(below, above) + _KNOT
