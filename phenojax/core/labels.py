"""What a model, or a labelled file, says about one scan."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int


class Labels(NamedTuple):
    classes: Int[np.ndarray, " points"]
    instances: Int[np.ndarray, " points"]  # unique in the scan; 0 is no counted organ
    scores: Float[np.ndarray, " instances"] | None = None  # how sure each instance is, 0 to 1
    period: int | None = None  # cotton's growth period, 1 to 4
    confidence: Float[np.ndarray, " points"] | None = None  # the probability of each one's class
    ood_score: float | None = None  # above 1, the scan is unlike the training plants
