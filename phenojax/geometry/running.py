"""Smoothing a profile by rank."""

import numpy as np
from jaxtyping import Float
from numpy.lib.stride_tricks import sliding_window_view


def running_percentile(
    values: Float[np.ndarray, " places"], percent: float, window: int
) -> Float[np.ndarray, " places"]:
    """With mirrored ends. SciPy's filter is not repeatable on a profile of half its window."""
    windows = sliding_window_view(np.pad(values, window // 2, "reflect"), window)
    return np.sort(windows, axis=1)[:, int(window * percent / 100)]
