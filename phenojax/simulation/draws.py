"""Random draws that NumPy's generator does not offer."""

import numpy as np
from jaxtyping import Float

_WAVES = 6


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """A size that is as likely to be doubled as halved."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def scatter(
    rng: np.random.Generator, spread: float, shape: int | tuple[int, ...]
) -> Float[np.ndarray, "..."]:
    """Factors around 1 with this relative spread, cut off at 2.5 standard deviations."""
    return np.exp(spread * rng.standard_normal(shape).clip(-2.5, 2.5))


class SmoothField:
    """A random function of position with mean 0, variance 1 and features of about one size."""

    def __init__(self, rng: np.random.Generator, wavelength_mm: float) -> None:
        self._waves = rng.normal(0, 3.6 / wavelength_mm, (_WAVES, 3)).astype(np.float32)
        self._phases = rng.uniform(0, 2 * np.pi, (_WAVES, 1)).astype(np.float32)

    def __call__(self, xyz: Float[np.ndarray, "3 points"]) -> Float[np.ndarray, " points"]:
        return np.sin(self._waves @ xyz + self._phases).sum(axis=0) * (2 / _WAVES) ** 0.5
