"""Flat coordinates for a leaf's points: along the blade and across it.

They need not keep lengths. They only have to give different places on the blade different
coordinates, and its two faces the same ones.
"""

import numpy as np
from jaxtyping import Complex, Float
from scipy.spatial.distance import cdist

from phenojax.geometry.bsplines import basis, smooth
from phenojax.geometry.polylines import Spine
from phenojax.geometry.voxels import voxel_means

_STRAP_ASPECT = 4.0
_LONG_ASPECT, _DEEP_BEND = 2.0, 0.55  # so bent, a long leaf's second axis may not lie in its blade
_LEAST_OPENING = 0.3  # radians
_CHANCE_GAPS = 9  # random points leave a gap of up to this many mean gaps
_ROUND_ASPECT = 1.4
_VOXELS_PER_SPREAD = 3.5
_MOST_VOXELS = 300
_STATIONS = 64


def chart(points: Float[np.ndarray, "points 3"]) -> tuple[Float[np.ndarray, "3 points"], bool]:
    """Along, across and out of the blade, for points on their principal axes.

    Also whether the blade is a strap, which was unrolled along its own curve.
    """
    spread = points.std(axis=0)
    flat = points[:, 0] + 1j * points[:, 1]
    if spread[0] > _STRAP_ASPECT * spread[1]:
        return _unrolled(points, points[:, 0]), True
    is_bent = spread[0] > _LONG_ASPECT * spread[1] and spread[2] > _DEEP_BEND * spread[1]
    if is_bent or _is_arch(flat):
        return _unrolled(points, _order_along(points, spread[0])), True
    if spread[0] < _ROUND_ASPECT * spread[1]:
        flat *= np.exp(-1j * _mirror_angle(flat))
    return np.stack([flat.real, flat.imag, points[:, 2]]), False


def _is_arch(flat: Complex[np.ndarray, " points"]) -> bool:
    """Whether the points leave one side of their centroid open, as a blade seen edge-on does."""
    turns = np.sort(np.angle(flat))
    gap = max((turns[1:] - turns[:-1]).max(), turns[0] + 2 * np.pi - turns[-1])
    return bool(gap > _LEAST_OPENING + _CHANCE_GAPS * 2 * np.pi / len(flat))


def _mirror_angle(flat: Complex[np.ndarray, " points"]) -> float:
    """Direction of the mirror line: a round or lobed leaf's midrib is not its longest axis."""
    flat = flat / np.sqrt(np.mean(np.abs(flat) ** 2))
    orders = np.arange(2, 6)
    moments = np.cumprod([flat] * 5, axis=0)[1:].mean(axis=1) / (orders - 1)
    angles = np.radians(np.arange(-90, 90, 2))
    lopsided = ((moments * np.exp(-1j * np.outer(angles, orders))).imag ** 2).sum(axis=1)
    # An ellipse has two mirror lines; the longer one wins.
    return float(angles[np.argmin(lopsided + 1e-3 * np.sin(angles) ** 2)])


def _unrolled(
    points: Float[np.ndarray, "points 3"], along: Float[np.ndarray, " points"]
) -> Float[np.ndarray, "3 points"]:
    """Follows a long blade round its bend, and its cross direction through its twist.

    `along` is any value that rises from end to end.
    """
    size = 5
    for _ in range(2):
        curve = smooth(_shares(along), points, size, 0.05)
        stations = basis(np.linspace(0, 1, _STATIONS), size).T @ curve
        along, p, q = Spine.through(stations, np.array([0.0, 0.0, 1.0])).straighten(points)
        width = np.sqrt(18 * np.mean(p * p + q * q)) + 1e-9 * np.ptp(along) + 1e-300
        size = int(np.clip(np.ptp(along) / width + 3, 4, 14))

    # A section's long direction, at twice its angle so that opposite points add up.
    share = _shares(along)
    doubled = smooth(share, np.stack([p * p - q * q, 2 * p * q], axis=1), size, 1.0)
    places = np.linspace(0, 1, _STATIONS)
    cos, sin = doubled.T @ basis(places, size)
    twist = np.interp(share, places, np.unwrap(np.arctan2(sin, cos)) / 2)
    cos, sin = np.cos(twist), np.sin(twist)
    return np.stack([along, p * cos + q * sin, q * cos - p * sin])


def _order_along(
    points: Float[np.ndarray, "points 3"], spread: float
) -> Float[np.ndarray, " points"]:
    """A value that rises from end to end: the slowest mode of diffusion over the blade."""
    size = spread / _VOXELS_PER_SPREAD
    voxels, voxel = voxel_means(points, size)
    if not 3 <= len(voxels) <= _MOST_VOXELS:
        return points[:, 0]
    closeness = 1 / (1 + cdist(voxels, voxels, "sqeuclidean") / (1.5 * size) ** 2) ** 4
    scale = 1 / np.sqrt(closeness.sum(axis=1))
    mode = np.linalg.eigh(closeness * scale * scale[:, None])[1][:, -2] * scale
    mode *= np.copysign(1, mode @ voxels[:, 0])
    return np.arcsin(0.98 * (2 * _shares(mode) - 1))[voxel]


def _shares(values: Float[np.ndarray, " points"]) -> Float[np.ndarray, " points"]:
    return (values - values.min()) / max(np.ptp(values), 1e-300)
