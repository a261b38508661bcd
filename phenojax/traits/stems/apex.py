"""Where the main stem ends and the top leaf's petiole begins."""

import numpy as np

from phenojax.geometry.polylines import angle_between
from phenojax.traits.stems.axes import Axis
from phenojax.traits.stems.bearing import Bearing
from phenojax.traits.stems.sample import StemSample
from phenojax.traits.stems.tree import StemTree

_SPAN_RINGS = 4
_PETIOLE_TURN = np.radians(25)
_PETIOLE_THINNING = 0.4  # log of the ratio of radii


def end_main_stem(sample: StemSample, tree: StemTree, main: Axis, bearing: Bearing) -> None:
    """Shortens `main` to the apex. What lay beyond becomes a side axis."""
    if sample.has_main_label:
        last = int(np.argmax(np.cumsum(tree.main_share[main.rings] - 0.2)))
    elif bearing.ends_in_leaf[main.rings[-1]]:
        last = _petiole_start(tree, main, sample.step)
    else:
        return
    if 2 <= last < len(main.rings) - 1:
        main.cut_after(last)


def _petiole_start(tree: StemTree, main: Axis, step: float) -> int:
    """The sharpest turn and thinning above the last fork, or the tip if there is none."""
    centres, radii = tree.centres[main.rings], tree.radii[main.rings]
    forks = [side.fork for side in main.sides if tree.reach[side.rings[0]] > 4 * step]
    first = max(max(forks, default=0) - _SPAN_RINGS, _SPAN_RINGS)
    best, strongest = len(centres) - 1, 1.0
    for i in range(first, len(centres) - _SPAN_RINGS):
        before, after = i - _SPAN_RINGS, i + _SPAN_RINGS
        turn = angle_between(centres[i] - centres[before], centres[after] - centres[i])
        thinning = np.log(np.median(radii[before:i]) / np.median(radii[i + 1 : after + 1]))
        strength = turn / _PETIOLE_TURN + max(thinning, 0) / _PETIOLE_THINNING / 2
        if strength > strongest:
            best, strongest = i, strength
    return best
