"""Uniform cubic B-splines on [0, 1], for penalised least-squares fits."""

from functools import cache

import numpy as np
from jaxtyping import Float

_TABLE_STEPS = 4096


def basis(t: Float[np.ndarray, " points"], size: int) -> Float[np.ndarray, "size points"]:
    """Each of `size` (at least 4) basis functions at t, clipped to [0, 1], in float32."""
    step = (t.clip(0, 1) * _TABLE_STEPS + 0.5).astype(int)
    return _table(size).take(step, axis=1)


def smooth(
    t: Float[np.ndarray, " points"],
    values: Float[np.ndarray, "points *channels"],
    size: int,
    stiffness: float,
) -> Float[np.ndarray, "size *channels"]:
    """Coefficients of the spline that fits the values, held straight where there are none."""
    knots = basis(t, size)
    penalty = stiffness * roughness(size, 2) + 1e-6 * np.eye(size)
    return np.linalg.solve(knots @ knots.T + penalty, knots @ values)


@cache
def roughness(size: int, order: int) -> Float[np.ndarray, "size size"]:
    """The quadratic form that sums the squared differences of the coefficients."""
    differences = np.diff(np.eye(size), order, axis=0)
    return differences.T @ differences


@cache
def _table(size: int) -> Float[np.ndarray, "size steps"]:
    x = np.abs(np.linspace(1, size - 2, _TABLE_STEPS + 1) - np.arange(size)[:, None])
    return (((2 - x).clip(0) ** 3 - 4 * (1 - x).clip(0) ** 3) / 6).astype(np.float32)
