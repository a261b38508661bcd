"""Stakes: straight rods that stand in the soil beside the plant and end bluntly."""

import numpy as np
from jaxtyping import Bool, Float, Int

from phenojax.geometry.downsampled import clusters
from phenojax.geometry.frame import principal_axes
from phenojax.geometry.neighbours import group_means

_MAX_FEET = 6
_FOOT_HEIGHT = 0.08  # of the height above the soil
_MIN_LENGTH = 0.3
_MAX_LEAN = np.cos(np.radians(20))
_MAX_TOUCHED = 0.5
_STEPS = 40


def find_stakes(
    upright: Float[np.ndarray, "points 3"], rooted: Bool[np.ndarray, " points"], spacing: float
) -> Bool[np.ndarray, " points"]:
    """`upright` has the soil at height 0, and `rooted` marks the points over the pot's opening."""
    stakes = np.zeros(len(upright), bool)
    height = upright[:, 2].max()
    low = np.flatnonzero(rooted & (upright[:, 2] < max(_FOOT_HEIGHT * height, 8 * spacing)))
    if not len(low):
        return stakes
    foot = clusters(upright[low], 2.5 * spacing)
    feet = [upright[low[foot == index]] for index in range(min(foot.max() + 1, 3 * _MAX_FEET))]
    tallest = max(np.ptp(points[:, 2]) for points in feet)
    feet = [points for points in feet if len(points) > 4 and np.ptp(points[:, 2]) > tallest / 2]
    if not 2 <= len(feet) <= _MAX_FEET:
        return stakes
    tried = (_rod_from(points, upright, height, spacing) for points in feet)
    rods = sorted(filter(None, tried), key=lambda rod: rod[0])
    for _, members in rods[: len(feet) - 1]:  # one foot at least is the plant's
        stakes[members] = True
    return stakes


def _rod_from(
    foot: Float[np.ndarray, "foot 3"],
    points: Float[np.ndarray, "points 3"],
    height: float,
    spacing: float,
) -> tuple[float, Int[np.ndarray, " members"]] | None:
    """The share of the rod's length that other things touch, and its points."""
    centre, axes, _ = principal_axes(foot)
    axis = axes[0] if axes[0, 2] > 0 else -axes[0]
    axis = axis if axis[2] > _MAX_LEAN else np.array([0.0, 0, 1])
    radius = np.quantile(np.linalg.norm(np.cross(foot - centre, axis), axis=1), 0.8)
    reach = 1.25 * radius + 0.6 * spacing
    step = max(height / _STEPS, 2 * spacing)
    length = np.ptp(foot[:, 2])
    beside = np.linalg.norm(np.cross(points - centre, axis), axis=1)
    column = np.flatnonzero(beside < 3 * reach + 0.2 * np.abs(points[:, 2] - centre[2]))
    points = points[column]
    for _ in range(8):  # the line is fitted again each time it has grown
        length *= 1.5
        along = (points - centre) @ axis
        off = np.sqrt(np.maximum(((points - centre) ** 2).sum(axis=1) - along**2, 0))
        level = (np.maximum(along - (foot[:, 2].min() - centre[2]), 0) / step).astype(int)
        inside = np.bincount(level, off < reach)
        around = np.bincount(level, (off >= reach) & (off < 2 * reach + spacing))
        usual = len(foot) * step / np.ptp(foot[:, 2])
        free = (inside > 0.3 * usual) & (around < 0.25 * inside)
        members = (off < reach) & free[level] & (level * step < length)
        if members.sum() < len(foot) / 2:
            return None
        centre, axes, _ = principal_axes(points[members])
        axis = axes[0] * np.sign(axes[0, 2])
    end = np.flatnonzero(free)[-1]
    gaps = np.flatnonzero(np.convolve(inside > 0.2 * usual, np.ones(4), "full")[3:] == 0)
    end = min(end, gaps[0] - 1) if len(gaps) else end
    touched = 1 - free[: end + 1].mean()
    if end * step < _MIN_LENGTH * height or touched > _MAX_TOUCHED or axis[2] < _MAX_LEAN:
        return None
    # A stem wanders off any line and goes on beside it.
    kept = (off < reach) & (level <= end + 1)
    drift = group_means(points[kept & free[level]], level[kept & free[level]])[
        free[: level[kept & free[level]].max() + 1]
    ]
    if np.quantile(np.linalg.norm(np.cross(drift - centre, axis), axis=1), 0.8) > 0.4 * reach:
        return None
    return touched, column[kept]
