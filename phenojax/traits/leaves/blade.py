"""One leaf's traits, from a smooth surface fitted through it.

Least squares puts that surface midway between the faces of a thick shell and through the middle of
a noisy sheet, so neither doubles nor inflates the area.
"""

from functools import cache

import numpy as np
from jaxtyping import Float

from phenojax.geometry.axes import aligned
from phenojax.geometry.bsplines import basis, roughness
from phenojax.traits.leaves.chart import chart
from phenojax.traits.leaves.silhouette import PIXELS_PER_SPACING, silhouette

_FEWEST_POINTS = 8
_MOST_POINTS = 2000
_MOST_PIXELS = 1000
_BEND_PER_KNOT = 0.25
_POOR_FIT_RESIDUAL = 0.25  # of the width


def measure_leaf(points: Float[np.ndarray, "points 3"]) -> tuple[dict[str, float], list[str]]:
    """Traits, in the points' unit, and flags."""
    points, axes = aligned(points, _MOST_POINTS)
    if len(points) < _FEWEST_POINTS:
        return {}, ["few_points"]
    flat = chart(points)
    low, extent = flat.min(axis=1), np.ptp(flat, axis=1)
    if extent.min() < 1e-3 * extent.max():
        return {}, ["poor_fit"]
    spacing = np.sqrt(4 * np.pi * flat.std(axis=1).prod() / len(points))
    pixel = max(spacing / PIXELS_PER_SPACING, extent.max() / _MOST_PIXELS)
    tile = 4 if extent.min() > 24 * pixel else 2  # the surface is smooth, so pixels share a facet
    rows, columns = (extent / pixel // tile + 1).astype(int)
    pixels = (flat - low[:, None]) / pixel + 0.5 * (
        np.c_[[rows, columns]] * tile - np.c_[extent] / pixel
    )
    area, margin = silhouette(pixels, (rows * tile, columns * tile))
    cover = area.reshape(rows, tile, -1).sum(axis=1).reshape(rows, columns, tile) @ np.ones(tile)
    cover /= tile**2
    corners, residual = _mid_surface(points, pixels / np.c_[list(area.shape)], cover.shape)

    along, across = np.diff(corners, axis=1), np.diff(corners, axis=2)
    along, across = (along[..., 1:] + along[..., :-1]) / 2, (across[:, 1:] + across[:, :-1]) / 2
    facets = np.cross(along, across, axis=0) * cover
    normal = facets.sum(axis=(1, 2)) @ axes
    width = (np.linalg.norm(across, axis=0) * cover).sum(axis=1).max()
    # The midrib is the chart's middle line, or else the nearest part of the blade to it.
    off_middle = np.abs(np.arange(columns) + 0.5 - pixels[1].mean() / tile)
    midrib = along[:, np.arange(rows), np.argmin(off_middle + columns * (cover == 0), axis=1)]
    length = np.linalg.norm(midrib, axis=0).mean() * (extent[0] / pixel + 2 * margin) / tile
    traits = {
        "length_mm": float(length),
        "width_mm": float(width),
        "area_mm2": float(np.linalg.norm(facets, axis=0).sum()),
        "inclination_deg": float(np.degrees(np.arctan2(np.hypot(*normal[:2]), abs(normal[2])))),
    }
    return traits, ["poor_fit"] if residual > _POOR_FIT_RESIDUAL * width else []


def _mid_surface(
    points: Float[np.ndarray, "points 3"],
    place: Float[np.ndarray, "2 points"],
    shape: tuple[int, ...],
) -> tuple[Float[np.ndarray, "3 rows columns"], float]:
    """The fitted surface at the corners of the tiles, and the points' distance from it."""
    aspect = shape[0] / shape[1]
    rows, columns = int(np.clip(3 + 2.5 * aspect, 7, 24)), 7 if aspect < 3 else 5
    design = (basis(place[0], rows)[:, None] * basis(place[1], columns)).reshape(-1, len(points))
    values = points.astype(np.float32)
    normal, target = design @ design.T, design @ values
    penalty = _bending(rows, columns)
    control = np.linalg.solve(normal + 0.02 * penalty, target)
    residual = float(np.linalg.norm(design.T @ control.astype(np.float32) - values))
    residual /= np.sqrt(len(points))

    # The thicker or noisier the blade, the stiffer the surface must be not to follow the scatter.
    knot = np.linalg.norm(np.diff(control.reshape(rows, columns, 3), axis=1), axis=2).mean()
    stiffness = 0.005 + (residual / (_BEND_PER_KNOT * knot)) ** 2
    control = np.linalg.solve(normal + stiffness * penalty, target).astype(np.float32)
    down = basis(np.linspace(0, 1, shape[0] + 1), rows)
    over = basis(np.linspace(0, 1, shape[1] + 1), columns)
    return down.T @ control.T.reshape(3, rows, columns) @ over, residual


@cache
def _bending(rows: int, columns: int) -> Float[np.ndarray, "controls controls"]:
    return (
        np.kron(roughness(rows, 2), np.eye(columns))
        + np.kron(roughness(rows, 1), roughness(columns, 1))
        + np.kron(np.eye(rows), roughness(columns, 2))
    )
