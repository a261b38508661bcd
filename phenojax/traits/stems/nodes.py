"""The places on the main stem that bear a side axis, a leaf or a fruit."""

import numpy as np
from jaxtyping import Float

from phenojax.geometry.polylines import project
from phenojax.traits.stems.axes import Axis
from phenojax.traits.stems.bearing import Bearing
from phenojax.traits.stems.centreline import Tube
from phenojax.traits.stems.forks import Fork
from phenojax.traits.stems.sample import StemSample


def find_nodes(
    sample: StemSample, stem: Tube, main: Axis, forks: dict[Axis, Fork], bearing: Bearing
) -> Float[np.ndarray, " nodes"]:
    """Distances from the base, rising."""
    places = [forks[side].along_parent for side in main.sides if side in forks]
    short = [each for side in main.sides if side not in forks for each in side.family()]
    direct = np.isin(bearing.ring, np.concatenate([each.rings for each in (main, *short)]))
    if direct.any():
        places.extend(project(stem.even(sample.step / 3).line, bearing.foot[direct])[0])
    return _merged(np.sort(places), 2 * sample.step)


def _merged(places: Float[np.ndarray, " places"], within: float) -> Float[np.ndarray, " nodes"]:
    groups = np.split(places, np.flatnonzero(np.diff(places) > within) + 1)
    return np.array([np.median(group) for group in groups if len(group)])
