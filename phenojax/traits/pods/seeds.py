"""Seeds in a pod, from the swellings of its outline."""

import numpy as np
from jaxtyping import Float

# Lengths are in the pod's largest radius.
_REACH = 0.7
_END_MARGIN = 1.1  # a waist has a whole seed on either side
_CLOSEST_WAISTS = 1.6
_LEAST_SHOULDER = 0.6
_STEEPEST_SHOULDER = 0.01
_LEAST_TURN = 0.025  # change of the outline's slope across a waist
_TURN_PER_ERROR = 8.0
_LEAST_SHARE_OF_DEEPEST = 0.2


def count_seeds(
    along: Float[np.ndarray, " places"], radius: Float[np.ndarray, " places"], error: float
) -> int:
    """One more than the waists, for the sections' mean radii at even steps from end to end.

    `error` is the uncertainty of those radii. A waist is a concave stretch that levels off on both
    sides, not a minimum: the seed next to a tapering end may be only a shoulder on the outline.
    """
    step, largest = along[1] - along[0], radius.max()
    reach = min(max(1, round(_REACH * largest / step)), len(radius) // 3)
    turn = np.zeros(len(radius))
    turn[reach:-reach] = radius[: -2 * reach] + radius[2 * reach :] - 2 * radius[reach:-reach]
    turn /= reach * step
    seeded = along[radius >= _LEAST_SHOULDER * largest]
    margin = _END_MARGIN * largest
    turn[(along < seeded[0] + margin) | (along > seeded[-1] - margin)] = 0
    slope = np.diff(radius) / step

    least = max(_LEAST_TURN, _TURN_PER_ERROR * error / largest)
    seeds = 1
    while turn[waist := turn.argmax()] > least:
        before, after = slope[max(waist - 2 * reach, 0) : waist], slope[waist : waist + 2 * reach]
        if max(before.min(), -after.max()) < _STEEPEST_SHOULDER:
            seeds += 1
            least = max(least, _LEAST_SHARE_OF_DEEPEST * turn[waist])
        turn[np.abs(along - along[waist]) < _CLOSEST_WAISTS * largest] = 0
    return seeds
