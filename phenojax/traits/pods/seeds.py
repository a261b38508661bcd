"""Seeds in a pod, from the swellings of its outline."""

import numpy as np
from jaxtyping import Float
from scipy.ndimage import maximum_filter1d

# Lengths are in the pod's largest radius. A turn is a change of the outline's slope.
_REACH = 1.0
_CLOSEST_WAISTS = 1.1
_SEED_REACH = 1.8  # from a waist to the crest of the seed beside it, at most
_LEAST_SHOULDER = 0.6
_END_MARGIN = 1.05  # a waist has a whole seed on either side
_MARGIN_PER_SLOPE = 3.2  # on a steep flank, a dent near the end is only the pod's neck
_FLATTEST_TURN = -0.005
_LEAST_CONTRAST = 0.028
_LEAST_SHARE_OF_DEEPEST = 0.35
_TURN_PER_ERROR = 4.0


def count_seeds(
    along: Float[np.ndarray, " places"], radius: Float[np.ndarray, " places"], error: float
) -> int:
    """One more than the waists, for the sections' mean radii at even steps from end to end.

    `error` is the uncertainty of those radii. A waist is where the outline is less convex than on
    both sides. It need not be a minimum: on a tapering pod, an end seed is only a shoulder.
    """
    step, largest = along[1] - along[0], radius.max()
    reach = min(max(1, round(_REACH * largest / step)), len(radius) // 3)
    padded = np.concatenate([np.zeros(reach), radius, np.zeros(reach)])
    before, after = padded[: -2 * reach], padded[2 * reach :]
    turn = (before + after - 2 * radius) / (reach * step)
    slope = np.abs(after - before) / (2 * reach * step)
    seeded = along[radius >= _LEAST_SHOULDER * largest]
    margin = np.minimum(along - seeded[0], seeded[-1] - along) / largest
    waists = np.flatnonzero(
        (turn == maximum_filter1d(turn, 2 * int(_CLOSEST_WAISTS * largest / step) + 1))
        & (turn > _FLATTEST_TURN)
        & (margin > _END_MARGIN + _MARGIN_PER_SLOPE * slope)
    )
    near = max(1, round(_SEED_REACH * largest / step))
    crests = [max(turn[max(at - near, 0) : at].min(), turn[at : at + near].min()) for at in waists]
    contrast = turn[waists] - crests
    least = max(_LEAST_CONTRAST, _LEAST_SHARE_OF_DEEPEST * contrast.max(initial=0))
    waists = waists[contrast > least]
    # A plain cylinder is less convex than its two ends too, so one waist must be truly hollow.
    return 1 + len(waists) if (turn[waists] > _TURN_PER_ERROR * error / largest).any() else 1
