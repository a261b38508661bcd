"""Where a pod ends.

Its outermost point lies beyond a blunt end, by the noise, and short of a pointed one, which few
points sample. The correction's weights were fitted on generated ends from square to beaked, at
several densities and noises. A Bayesian fit of each end's shape was no more accurate.
"""

import numpy as np
from jaxtyping import Float

from phenojax.traits.pods.tube import Tube, section_offsets

_END_POINTS = 96
_SLENDERNESS_WEIGHT, _CONE_WEIGHT, _FLATNESS_WEIGHT, _OPENING_WEIGHT = 0.08, 0.46, 0.42, 1.47
_NEAR_DOME_WEIGHT, _FAR_DOME_WEIGHT, _HOOK_WEIGHT = 0.44, 0.32, 0.55
_GIRTH = 5  # of a typical section, in the tube's units
_QUIET_NOISE = 0.45  # in point spacings; more noise than this carries the outermost point further
_LONGEST_GAP = 2.0  # in point spacings, between a closed end and more of the same pod
_RING_POINTS = 16
_CLOSED_RADIUS = 0.15
_LARGEST_SCRAP = 0.02  # of the points


def without_scraps(points: Float[np.ndarray, "points 3"]) -> Float[np.ndarray, "kept 3"]:
    """Drops what lies across a gap beyond a closed end, from points sorted along their first axis.

    Beyond an open end, the same gap is a hidden stretch of the pod.
    """
    spacing = np.sqrt(_GIRTH * (points[-1, 0] - points[0, 0]) / len(points))
    gaps = np.flatnonzero(points[1:, 0] - points[:-1, 0] > _LONGEST_GAP * spacing) + 1
    first, last, scrap = 0, len(points), _LARGEST_SCRAP * len(points)
    for gap in gaps[(gaps < scrap) | (gaps > len(points) - scrap)]:
        end = (
            points[gap : gap + _RING_POINTS, 1:]
            if gap < scrap
            else points[gap - _RING_POINTS : gap, 1:]
        )
        if np.sqrt(end.var(axis=0).sum()) < _CLOSED_RADIUS + 2 * spacing:
            first, last = (gap, last) if gap < scrap else (first, min(last, gap))
    return points[first:last]


def find_tips(tube: Tube) -> tuple[Float[np.ndarray, "2"], float]:
    """Both ends' distances along the spine, and how far the more hidden one was extrapolated."""
    order = np.argsort(tube.local[0])
    count = min(_END_POINTS, max(len(order) // 5, 8))
    local = tube.local[:, np.concatenate([order[:count], order[: -count - 1 : -1]])]
    sections = tube.sections(local[0])
    radius = (np.hypot(*section_offsets(local, sections)) * np.sqrt(sections[3])).reshape(2, -1)
    along = local[0].reshape(2, -1)
    depth = np.abs(along - along[:, :1])

    spacing = np.sqrt(_GIRTH * (tube.span[1] - tube.span[0]) / len(order))
    slenderness = depth[:, count // 4 : 5 * count // 8].mean(axis=1)
    cone = _reach_beyond(depth[:, :12], radius[:, :12]).clip(-spacing, spacing)
    flatness = np.minimum(radius[:, :5].mean(axis=1), 1.5 * spacing + tube.noise)
    dome = _reach_beyond(depth[:, :24], radius[:, :24] ** 2)
    opening = np.minimum(radius[:, :3].mean(axis=1) - spacing - tube.noise, dome).clip(0, 1)
    hidden = _OPENING_WEIGHT * opening
    beyond = _SLENDERNESS_WEIGHT * slenderness + _CONE_WEIGHT * cone - _FLATNESS_WEIGHT * flatness
    # A beak shows as an end that reaches further than the shoulder behind it suggests.
    near, far = (
        _reach_beyond(depth[:, :n], radius[:, :n] ** 2).clip(-2 * spacing, 3 * spacing)
        for n in (count // 2, count)
    )
    beyond += _NEAR_DOME_WEIGHT * near - _FAR_DOME_WEIGHT * far
    # An end that lies off to one side is hooked, or half hidden; either way it is longer.
    sideways = local[1:].reshape(2, 2, -1)
    hook = sideways[..., :4].mean(axis=2) - sideways[..., count // 4 :].mean(axis=2)
    beyond += _HOOK_WEIGHT * np.minimum((hook * hook).sum(axis=0), 1)
    overshoot = max(tube.noise - _QUIET_NOISE * spacing, 0)
    beyond = np.maximum(beyond + hidden - overshoot, -3 * tube.noise)
    return along[:, 0] + beyond * [-1, 1], float(hidden.max())


def _reach_beyond(
    depth: Float[np.ndarray, "2 points"], size: Float[np.ndarray, "2 points"]
) -> Float[np.ndarray, "2"]:
    """How far beyond the outermost point a size that grows in step with depth comes to zero."""
    both = np.array([depth, size])
    mean = both.mean(axis=2)
    scatter = ((both - mean[..., None]) ** 2).sum(axis=2)
    return np.sqrt(scatter[0] / (scatter[1] + 1e-12)) * mean[1] - mean[0]
