"""Where a pod ends.

Its outermost point lies beyond a blunt end, by the noise, and short of a pointed one, which few
points sample. The correction's weights were fitted on generated ends from square to beaked, at
several densities and noises, so that none of those shapes is biased much.
"""

import numpy as np
from jaxtyping import Float

from phenojax.traits.pods.tube import Tube, section_offsets

_END_POINTS = 24
_SPARSENESS_WEIGHT, _EXTRAPOLATION_WEIGHT, _FLATNESS_WEIGHT, _OPENING_WEIGHT = 0.35, 0.57, 0.43, 0.6
_GIRTH = 5  # of a typical section, in the tube's units
_CLOSED_SPACINGS = 1.5


def find_tips(tube: Tube) -> tuple[Float[np.ndarray, "2"], float]:
    """Both ends' distances along the spine, and the radius of the wider hole left at an end."""
    order = np.argsort(tube.local[0])
    count = min(_END_POINTS, len(order) // 4)
    local = tube.local[:, np.concatenate([order[:count], order[: -count - 1 : -1]])]
    sections = tube.sections(local[0])
    radius = (np.hypot(*section_offsets(local, sections)) * np.sqrt(sections[3])).reshape(2, -1)
    along = local[0].reshape(2, -1)
    depth = np.abs(along - along[:, :1])

    # On a rounded end the squared radius grows in step with the depth.
    squared = radius**2
    slope = np.sqrt(depth.var(axis=1) / (squared.var(axis=1) + 1e-12))
    extrapolation = (slope * squared.mean(axis=1) - depth.mean(axis=1)).clip(-1, 1)
    spacing = np.sqrt(_GIRTH * (tube.span[1] - tube.span[0]) / len(order))
    outermost = radius[:, :5].mean(axis=1)
    closed = np.minimum(outermost, _CLOSED_SPACINGS * spacing + tube.noise)
    opening = np.minimum(outermost - closed, extrapolation.clip(0))
    beyond = (
        _SPARSENESS_WEIGHT * depth[:, count // 3 :].mean(axis=1)
        + _EXTRAPOLATION_WEIGHT * extrapolation
        - _FLATNESS_WEIGHT * closed
        + _OPENING_WEIGHT * opening
    ).clip(-3 * tube.noise)
    return along[:, 0] + beyond * [-1, 1], float((radius.min(axis=1) - closed).max())
