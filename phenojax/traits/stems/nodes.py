"""The main stem's nodes: where it swells, or bears a side axis, a leaf or a fruit."""

import numpy as np
from jaxtyping import Float
from scipy.ndimage import gaussian_filter1d, grey_opening, maximum_filter1d, median_filter

from phenojax.geometry.polylines import arc_lengths, project
from phenojax.traits.stems.axes import Axis
from phenojax.traits.stems.bearing import Bearing
from phenojax.traits.stems.centreline import Tube, fit_sections
from phenojax.traits.stems.forks import Fork
from phenojax.traits.stems.sample import StemSample

_MIN_SWELLING = 0.03
_SECTIONS_PER_STEP = 3
_MAX_SECTION_POINTS = 16_000


def find_nodes(
    sample: StemSample, stem: Tube, main: Axis, forks: dict[Axis, Fork], bearing: Bearing
) -> Float[np.ndarray, " nodes"]:
    """Distances from the base, rising."""
    step = sample.step
    fine = stem.even(step / _SECTIONS_PER_STEP)
    sides = [forks[side].along_parent for side in main.sides if side in forks]
    short = [each for side in main.sides if side not in forks for each in side.family()]
    direct = np.isin(bearing.ring, np.concatenate([each.rings for each in (main, *short)]))
    if bearing.has_petioles:  # then a blade at the stem only touches it
        direct &= ~bearing.is_leaf
    organs = project(fine.line, bearing.foot[direct])[0]
    swellings = _swellings(fine, sample.fine, step)

    # The surest signs come first, and a weaker one adds a node only well away from them.
    nodes = _merged(swellings, step)
    tip = (
        [stem.length] if len(swellings) > len(sides) / 3 + 1 else []
    )  # its own swelling has only one flank
    for signs in (sides, organs, tip):
        internode = np.median(np.diff(nodes)) if len(nodes) > 2 else 0
        apart = max(1.5 * step, min(0.35 * internode, 3 * step))
        places = _merged(np.sort(signs), apart)
        is_new = np.abs(places[:, None] - nodes).min(axis=1, initial=np.inf) > apart
        nodes = np.sort(np.append(nodes, places[is_new]))
    return nodes


def _swellings(
    stem: Tube, points: Float[np.ndarray, "points 3"], step: float
) -> Float[np.ndarray, " swellings"]:
    """Where the radius peaks above its surroundings by more than its own noise."""
    points = stem.points_near(points, step / 3, _MAX_SECTION_POINTS)
    sections = fit_sections(stem, points, step / _SECTIONS_PER_STEP)
    if not sections.show_wall:
        return np.zeros(0)
    along, fitted = arc_lengths(stem.line), sections.is_round
    radius = np.interp(along, along[fitted], np.log(sections.radii[fitted]))
    # A thin, sparse or half-hidden stretch is noisier than the rest.
    noise = 0.6 * median_filter(np.abs(np.diff(radius[fitted], 2)), 25, mode="mirror")
    noise = np.interp(along, along[fitted][1:-1], noise)
    noise *= 1 + 2 * np.linalg.norm(sections.centroids - sections.centres, axis=1) / stem.radii
    width = max(np.median(stem.radii), step / 2) / along[1]  # of a swelling's flank, in sections
    radius = gaussian_filter1d(radius, width / 3)
    rise = radius - grey_opening(radius, 2 * round(2.5 * width) + 1)
    is_peak = rise == maximum_filter1d(rise, 2 * round(2 * width) + 1)
    return along[is_peak & (rise > np.maximum(_MIN_SWELLING, 4 * noise)) & (along > 2 * step)]


def _merged(places: Float[np.ndarray, " places"], within: float) -> Float[np.ndarray, " nodes"]:
    groups = np.split(places, np.flatnonzero(np.diff(places) > within) + 1)
    return np.array([np.median(group) for group in groups if len(group)])
