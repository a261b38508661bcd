"""One leaf's traits, from a smooth surface fitted through it.

Least squares puts that surface midway between the faces of a thick shell and through the middle of
a noisy sheet, so neither doubles nor inflates the area.
"""

from functools import cache

import numpy as np
from jaxtyping import Float
from scipy.linalg.lapack import dposv

from phenojax.geometry.bsplines import basis, roughness
from phenojax.geometry.frame import aligned
from phenojax.geometry.neighbours import spacing_on
from phenojax.traits.leaves.chart import chart
from phenojax.traits.leaves.folds import unfolded_widths, without_necks
from phenojax.traits.leaves.silhouette import PIXELS_PER_SPACING, silhouette

_FEWEST_POINTS = 8
_MOST_POINTS = 2000
_MOST_PIXELS = 1000
_CORNER_POINTS = 9  # per pixel of margin: the points' worth of area that chance misses at tips
_BEND_PER_KNOT = 0.25
# An outlier lies beyond both: this many median heights, and this share of the width.
_OUTLIER_HEIGHTS, _OUTLIER_SHARE = 5, 0.05
_POOR_FIT_HEIGHT = 0.25  # of the width


def measure_leaf(points: Float[np.ndarray, "points 3"]) -> tuple[dict[str, float], list[str]]:
    """Traits, in the points' unit, and flags."""
    points, axes = aligned(points, _MOST_POINTS)
    if len(points) < _FEWEST_POINTS:
        return {}, ["few_points"]
    charted, is_strap = chart(points)
    flat = charted[:2]
    low, extent = flat.min(axis=1), np.ptp(flat, axis=1)
    if extent.min() < 1e-3 * extent.max():
        return {}, ["poor_fit"]
    spacing = spacing_on(4 * np.pi * flat.std(axis=1).prod(), len(points))
    pixel = max(spacing / PIXELS_PER_SPACING, extent.max() / _MOST_PIXELS)
    tile = 4 if extent.min() > 24 * pixel else 2  # the surface is smooth, so pixels share a facet
    rows, columns = (extent / pixel // tile + 1).astype(int)
    shape = tile * np.array([rows, columns])
    pixels = (flat - (low + extent / 2)[:, None]) / pixel + shape[:, None] / 2

    corners, heights = _mid_surface(points, pixels / shape[:, None], rows, columns)
    median = np.partition(heights, len(heights) // 2)[len(heights) // 2]
    on_blade = heights <= max(_OUTLIER_HEIGHTS * median, _OUTLIER_SHARE * extent.min())
    blade, rim, margin = silhouette(pixels.compress(on_blade, axis=1), tuple(shape))
    corner_loss = _CORNER_POINTS * max(margin, 0) / len(points)
    cover = (blade + np.float32(margin) * rim).reshape(rows, tile, -1).sum(axis=1)
    cover = cover.reshape(rows, columns, tile) @ np.full(tile, tile**-2.0, np.float32)

    along, across = np.diff(corners, axis=1), np.diff(corners, axis=2)
    along, across = (along[..., 1:] + along[..., :-1]) / 2, (across[:, 1:] + across[:, :-1]) / 2
    facets = np.cross(along, across, axis=0)
    area = (np.linalg.norm(facets, axis=0) * cover).sum() * (1 + corner_loss)
    normal = (facets * cover).sum(axis=(1, 2)) @ axes
    widths = (np.linalg.norm(across, axis=0) * cover).sum(axis=1)
    # The midrib is the chart's middle line, or else the nearest part of the blade to it.
    off_middle = np.abs(np.arange(columns) + 0.5 - pixels[1].mean() / tile)
    midrib = along[:, np.arange(rows), np.argmin(off_middle + columns * (cover <= 0), axis=1)]
    steps = np.linalg.norm(midrib, axis=0)
    length = steps.mean() * (extent[0] / pixel + 2 * margin) / tile
    if is_strap:
        places = low[0] + extent[0] / 2 + (np.arange(rows) + (1 - rows) / 2) * tile * pixel
        flattened = np.maximum(widths, unfolded_widths(charted, heights, places))
        flattened = without_necks(flattened, tile * pixel)
        area, widths = area + (flattened - widths) @ steps, flattened
    reach = max(1, rows // 16)  # the widest single row would be the luckiest one
    width = np.convolve(widths, np.ones(reach) / reach).max()
    if min(area, length, width) <= 0:
        return {}, ["poor_fit"]
    traits = {
        "length_mm": float(length),
        "width_mm": float(width),
        "area_mm2": float(area),
        "inclination_deg": float(np.degrees(np.arctan2(np.hypot(*normal[:2]), abs(normal[2])))),
    }
    return traits, ["poor_fit"] if heights.mean() > _POOR_FIT_HEIGHT * width else []


def _mid_surface(
    points: Float[np.ndarray, "points 3"],
    place: Float[np.ndarray, "2 points"],
    rows: int,
    columns: int,
) -> tuple[Float[np.ndarray, "3 rows+1 columns+1"], Float[np.ndarray, " points"]]:
    """The fitted surface at the corners of the tiles, and each point's distance from it."""
    aspect = rows / columns
    lengthways, sideways = min(max(int(3 + 2.5 * aspect), 7), 24), 7 if aspect < 3 else 5
    design = basis(place[0], lengthways)[:, None] * basis(place[1], sideways)
    design = design.reshape(-1, len(points))
    values = points.astype(np.float32)
    normal, target = design @ design.T, design @ values
    penalty = _bending(lengthways, sideways)
    control = _solved(normal + 0.02 * penalty, target)
    heights = np.linalg.norm(control.T @ design - values.T, axis=0)

    # The thicker or noisier the blade, the stiffer the surface must be not to follow the scatter.
    knot = np.linalg.norm(np.diff(control.reshape(lengthways, sideways, 3), axis=1), axis=2).mean()
    stiffness = 0.005 + np.mean((heights / (_BEND_PER_KNOT * knot)) ** 2)
    control = _solved(normal + stiffness * penalty, target)
    down = basis(np.arange(rows + 1) / rows, lengthways)
    over = basis(np.arange(columns + 1) / columns, sideways)
    return down.T @ control.T.reshape(3, lengthways, sideways) @ over, heights


def _solved(
    normal: Float[np.ndarray, "controls controls"], target: Float[np.ndarray, "controls 3"]
) -> Float[np.ndarray, "controls 3"]:
    _, control, failed = dposv(normal, target)
    return (np.linalg.solve(normal, target) if failed else control).astype(np.float32)


@cache
def _bending(rows: int, columns: int) -> Float[np.ndarray, "controls controls"]:
    return (
        np.kron(roughness(rows, 2), np.eye(columns))
        + np.kron(roughness(rows, 1), roughness(columns, 1))
        + np.kron(np.eye(rows), roughness(columns, 2))
    )
