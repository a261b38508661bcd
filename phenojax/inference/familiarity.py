"""How far a scan lies from the training plants, in the network's own summary of a cloud."""

import numpy as np
from jaxtyping import Float
from scipy.spatial.distance import cdist

_NEAREST = 3
_USUAL_SHARE = 0.98


def strangeness(
    summary: Float[np.ndarray, " wide"], known: Float[np.ndarray, "plants wide"]
) -> float:
    """Above 1, its nearest known plants are farther than nearly any known plant's own are."""
    if len(known) <= _NEAREST:
        return 0.0
    own = np.sort(cdist(known, known), axis=1)[:, 1 : _NEAREST + 1].mean(1)
    given = np.sort(cdist(summary[None], known)[0])[:_NEAREST].mean()
    return float(given / max(np.quantile(own, _USUAL_SHARE), 1e-9))
