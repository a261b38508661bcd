"""Where a pod ends.

Its outermost point lies beyond a blunt end, by the noise, and short of a pointed one, which few
points sample. The correction's weights were fitted on generated ends from square to beaked, at
several densities and noises. A Bayesian fit of each end's shape was no more accurate.
"""

import numpy as np
from jaxtyping import Float

from phenojax.geometry.neighbours import spacing_on
from phenojax.traits.pods.tube import PodShape, section_offsets

_END_POINTS = 96
_HOOKS, _HOOK_GAINS = (0, 0.1, 1), (0, 0.015, 0.8)  # squared offset of an end; length it adds
_WIDEST_TIP = 0.12  # however dense the scan, a whole end may lie this far off the fitted axis
_GIRTH = 5  # of a typical section, in the tube's units
_QUIET_NOISE = 0.45  # in point spacings; more noise than this carries the outermost point further
_LONGEST_GAP = 2.0  # in point spacings, between a closed end and more of the same pod
_RING_POINTS = 16
_CLOSED_RADIUS = 0.15
_MOST_OUTLIERS = 0.02  # of the points


def without_outliers(points: Float[np.ndarray, "points 3"]) -> Float[np.ndarray, "kept 3"]:
    """Drops what lies across a gap beyond a closed end, from points sorted along their first axis.

    Beyond an open end, the same gap is a hidden stretch of the pod.
    """
    spacing = spacing_on(_GIRTH * (points[-1, 0] - points[0, 0]), len(points))
    gaps = np.flatnonzero(points[1:, 0] - points[:-1, 0] > _LONGEST_GAP * spacing) + 1
    first, last, most = 0, len(points), _MOST_OUTLIERS * len(points)
    for gap in gaps[(gaps < most) | (gaps > len(points) - most)]:
        end = (
            points[gap : gap + _RING_POINTS, 1:]
            if gap < most
            else points[gap - _RING_POINTS : gap, 1:]
        )
        if np.sqrt(end.var(axis=0).sum()) < _CLOSED_RADIUS + 2 * spacing:
            first, last = (gap, last) if gap < most else (first, min(last, gap))
    return points[first:last]


def find_tips(tube: PodShape, scanned: int) -> tuple[Float[np.ndarray, "2"], float]:
    """Both ends' distances along the spine, and how far the more hidden one was extrapolated.

    `scanned` counts the pod's points before thinning, which spared the ends.
    """
    order = np.argsort(tube.local[0])
    count = min(_END_POINTS, max(len(order) // 5, 8))
    local = tube.local[:, np.concatenate([order[:count], order[: -count - 1 : -1]])]
    sections = tube.sections(local[0])
    radius = (np.hypot(*section_offsets(local, sections)) * np.sqrt(sections[3])).reshape(2, -1)
    along, sideways = local[0].reshape(2, -1), local[1:].reshape(2, 2, -1)
    depth = np.abs(along - along[:, :1])
    spacing = spacing_on(_GIRTH * (tube.span[1] - tube.span[0]), scanned)

    def dome(points: int) -> Float[np.ndarray, "2"]:
        return _reach_beyond(depth[:, :points], radius[:, :points] ** 2)

    closed = max(spacing, _WIDEST_TIP)
    opening = radius[:, :3].mean(axis=1) - closed - tube.noise
    hidden = 1.1 * np.minimum(opening, dome(24)).clip(0, 1) + (opening - closed).clip(0)
    cone = _reach_beyond(depth[:, :12], radius[:, :12]).clip(-spacing, spacing)
    slenderness = depth[:, count // 4 : 5 * count // 8].mean(axis=1)
    flatness = np.minimum(radius[:, :5].mean(axis=1), 1.5 * spacing + tube.noise)
    lead = depth[:, 1:3].mean(axis=1)  # of the outermost point, which chance may have put far out
    # A beak reaches further than the shoulder behind it suggests.
    near, far = np.clip([dome(count // 2), dome(count)], -2 * spacing, 3 * spacing)
    # An end that lies off to one side is hooked, or half hidden; either way it is longer.
    hook = sideways[..., :4].mean(axis=2) - sideways[..., count // 4 :].mean(axis=2)
    beyond = hidden + np.interp((hook * hook).sum(axis=0), _HOOKS, _HOOK_GAINS)
    beyond += 0.29 * cone + 0.11 * slenderness - 0.2 * flatness - 0.2 * lead
    beyond += 0.38 * near - 0.36 * far
    beyond -= 0.73 * tube.noise + max(tube.noise - _QUIET_NOISE * spacing, 0)
    return along[:, 0] + np.maximum(beyond, -3 * tube.noise) * [-1, 1], float(hidden.max())


def _reach_beyond(
    depth: Float[np.ndarray, "2 points"], size: Float[np.ndarray, "2 points"]
) -> Float[np.ndarray, "2"]:
    """How far beyond the outermost point a size that grows in step with depth comes to zero."""
    both = np.array([depth, size])
    mean = both.mean(axis=2)
    scatter = ((both - mean[..., None]) ** 2).sum(axis=2)
    return np.sqrt(scatter[0] / (scatter[1] + 1e-12)) * mean[1] - mean[0]
