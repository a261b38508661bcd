"""One pod's traits, from the tube fitted to it."""

import numpy as np
from jaxtyping import Float

from phenojax.geometry.frame import aligned, thinned_rows
from phenojax.geometry.polylines import arc_lengths
from phenojax.traits.pods.seeds import count_seeds
from phenojax.traits.pods.tips import find_tips, without_outliers
from phenojax.traits.pods.tube import fit_tube

_FEWEST_POINTS = 30
_FEWEST_FOR_SEEDS = 100
_MOST_POINTS = 3000
_PLACES = 129
_HALF_WIDTH_PER_SPREAD = 1.35
_FLAGGED_EXTRAPOLATION = 0.1  # of an end, in half widths
_LEAST_EDGE_SHARE = 0.03
_POOR_FIT_NOISE, _POOR_FIT_MISFIT = 0.25, 0.03  # in half widths
_LARGEST_PER_SEEN = 1.6  # a fit this much larger than the points has run away


def measure_pod(points: Float[np.ndarray, "points 3"]) -> tuple[dict[str, float], list[str]]:
    """Traits, in the points' unit, and flags."""
    distinct, _ = aligned(points, len(points))
    points = distinct.T.take(thinned_rows(len(distinct), _MOST_POINTS), axis=1).T
    if len(points) < _FEWEST_POINTS:
        return {}, ["few_points"]
    powers = np.vander(points[:, 0] / np.ptp(points[:, 0]), 3)
    offsets = points[:, 1:] - powers @ np.linalg.solve(powers.T @ powers, powers.T @ points[:, 1:])
    unit = _HALF_WIDTH_PER_SPREAD * np.sqrt((offsets**2).sum() / len(points))
    if points[:, 2].std() < 1e-3 * np.ptp(points[:, 0]):
        return {}, ["poor_fit"]

    tube = fit_tube(without_outliers(points / unit))
    tips, hidden = find_tips(tube, len(distinct))
    along = np.linspace(tips[0], tips[1], _PLACES)
    _, _, radius, ratio, _ = tube.sections(along)
    # Where there are no points, the sections are only interpolated and must not set the width.
    counts = np.bincount(np.searchsorted(along, tube.local[0]), minlength=_PLACES + 1)
    seen = np.convolve(counts, np.ones(6), "same")[1:]
    axes = np.stack([radius, radius * ratio])[:, seen >= seen.max() / 4]
    length = unit * arc_lengths(tube.centreline(along[::8]))[-1]
    seen_width, seen_length = np.hypot(*offsets.T).max() / unit, np.ptp(points[:, 0])
    if max(axes.max() / seen_width, length / seen_length) > _LARGEST_PER_SEEN:
        return {}, ["poor_fit"]
    traits = {
        "length_mm": float(length),
        "width_mm": float(2 * unit * axes.max()),
        "thickness_mm": float(2 * unit * axes.min(axis=0).max()),
    }
    flags = []
    if tube.noise > _POOR_FIT_NOISE or tube.misfit > _POOR_FIT_MISFIT:
        flags.append("poor_fit")
    elif len(points) < _FEWEST_FOR_SEEDS:
        flags.append("few_points")
    else:
        error = tube.noise * np.sqrt(tube.size / len(points))
        traits["seed_count"] = count_seeds(along, radius * np.sqrt(ratio), error)
    if tube.edge_share < _LEAST_EDGE_SHARE:
        flags.append("edge_hidden")
    if hidden > _FLAGGED_EXTRAPOLATION:
        flags.append("end_hidden")
    return traits, flags
