"""Seeds in a pod, from the swellings of its outline."""

import numpy as np
from jaxtyping import Float

_LEAST_TURN = 0.07  # change of the outline's slope across a waist
_END_MARGIN = 1.3  # a waist has a whole seed on either side: this many of the largest radii
_LEAST_SHOULDER = 0.6


def count_seeds(along: Float[np.ndarray, " places"], radius: Float[np.ndarray, " places"]) -> int:
    """One more than the waists, for the sections' mean radii at even steps from end to end.

    A waist is a concave stretch, not a minimum: the seed next to a tapering end is often only a
    shoulder on the outline.
    """
    step, largest = along[1] - along[0], radius.max()
    reach = max(1, round(0.7 * largest / step))
    turn = np.zeros(len(radius))
    turn[reach:-reach] = radius[: -2 * reach] + radius[2 * reach :] - 2 * radius[reach:-reach]
    turn /= reach * step
    seeded = along[radius >= _LEAST_SHOULDER * largest]
    margin = _END_MARGIN * largest
    turn[(along < seeded[0] + margin) | (along > seeded[-1] - margin)] = 0
    waists = 0
    while turn.max() > _LEAST_TURN:
        waists += 1
        turn[np.abs(along - along[turn.argmax()]) < 1.6 * largest] = 0
    return waists + 1
