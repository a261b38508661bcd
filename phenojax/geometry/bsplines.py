"""Uniform cubic B-splines on [0, 1], for penalised least-squares fits."""

from functools import cache

import numpy as np
from jaxtyping import Float

_TABLE_STEPS = 2048


def basis(t: Float[np.ndarray, " points"], *sizes: int) -> Float[np.ndarray, "functions points"]:
    """The functions of a basis of each size (at least 4) at t, clipped to [0, 1], in float32."""
    step = (t * _TABLE_STEPS + 0.5).astype(int)
    return np.ascontiguousarray(_table(sizes).take(step, axis=0, mode="clip").T)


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
def _table(sizes: tuple[int, ...]) -> Float[np.ndarray, "steps functions"]:
    x = np.abs(
        np.hstack([np.linspace(1, n - 2, _TABLE_STEPS + 1)[:, None] - np.arange(n) for n in sizes])
    )
    return (((2 - x).clip(0) ** 3 - 4 * (1 - x).clip(0) ** 3) / 6).astype(np.float32)
