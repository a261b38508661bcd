"""Where a shoot ends, when the path along it runs on into a petiole or a stalk."""

import numpy as np

from phenojax.geometry.neighbours import nearest
from phenojax.geometry.polylines import turns
from phenojax.traits.stems.axes import Axis
from phenojax.traits.stems.bearing import Bearing
from phenojax.traits.stems.centreline import Tube, centre_tube, end_at_rim
from phenojax.traits.stems.sample import StemSample
from phenojax.traits.stems.tree import StemTree
from phenojax.traits.stems.wall import follow_wall

_SPAN_RINGS = 5
_JOINT_TURN = np.radians(24)
_JOINT_THINNING = 0.8  # log of the ratio of radii


def trace_main_stem(sample: StemSample, tree: StemTree, main: Axis, bearing: Bearing) -> Tube:
    """The main stem from base to apex. Cuts what lies beyond off `main`, as a side axis."""
    step, wall, last = sample.step, sample.fine, None
    if sample.has_main_label:
        wall = wall[sample.fine_is_main]
        main.cut_after(int(np.argmax(np.cumsum(tree.main_share[main.rings] - 0.2))))
    elif len(sample.organs.points):
        last = find_joint(tree, main)
        if last is None and bearing.near_organ[main.rings[-1]]:
            last = len(main.rings) - 1
    rings = main.rings if last is None else main.rings[: max(last - 1, 5)]
    stem = centre_tube(Tube(tree.centres[rings], tree.radii[rings]), wall, step)
    stem = end_at_rim(stem.reversed(), wall, step).reversed()
    if last is None:
        return end_at_rim(stem, wall, step)
    stem = follow_wall(stem, wall, step)
    top = nearest(tree.centres[main.rings], stem.line[-1:], 1)[1][0, 0]
    main.cut_after(int(top))
    return stem


def find_joint(tree: StemTree, axis: Axis) -> int | None:
    """The ring where the axis turns and thins more than its own zigzag and taper explain."""
    centres, radii = tree.centres[axis.rings], np.log(tree.radii[axis.rings])
    if len(centres) < 2 * _SPAN_RINGS:
        return None
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(radii, _SPAN_RINGS + 1, "edge"), _SPAN_RINGS
    )
    # Forks only ever thicken a ring, so a low quantile is the axis's own radius.
    typical = np.quantile(windows, 0.25, axis=1)
    thinning = typical[: len(radii)] - typical[-len(radii) :]
    strength = turns(centres, _SPAN_RINGS, skip=1) / _JOINT_TURN
    strength += np.maximum(thinning, 0) / _JOINT_THINNING
    # A petiole bears nothing but leaflets, so the joint lies above all but the last long sides.
    forks = sorted({side.fork for side in axis.sides if tree.reach[side.rings[0]] > 0.06})
    lowest = max(forks[-3] + 2 if len(forks) > 2 else 0, len(centres) // 4)
    zigzag = np.quantile(strength[: max(lowest, len(centres) // 2)], 0.7)
    strength[:lowest] = strength[-2:] = 0
    above = strength > max(1.0, min(2 * zigzag, 1.6), 0.7 * strength.max())
    if not above.any():
        return None
    first = int(np.argmax(above))
    return first + int(np.argmax(strength[first : first + _SPAN_RINGS]))
