"""Telling a body from the stray points around it."""

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

from phenojax.geometry.bitmaps import is_connected
from phenojax.geometry.frame import axes_of, centred_columns

_TOUCHING = np.ones((3, 3, 3), bool)
_FEWEST_POINTS = 12  # fewer have no density to compare with
_GRID_SPREADS = 5  # points farther out, in standard deviations, share the grid's border
_CELL_SPACINGS = 2.2
_AREA_PER_SPREADS = 20  # area over the two largest spreads: 12 for a rectangle, 30 for a tube
_SMALL_GRID = 40_000  # cells
_NEAR_CELLS = 4
_FEWEST_NEAR_POINTS = 5


def body_mask(
    points: Float[np.ndarray, "points 3"],
    share: float,
    cells_per_spread: int = 10,
    widest_gap: float = np.inf,
) -> Bool[np.ndarray, " points"]:
    """Picks the connected pieces that hold `share` of the points, and small ones close to them.

    Occlusion cuts a body into pieces, so the largest alone would not do; but no piece is taken
    that lies more than `widest_gap` times its length away. Connection is judged on a grid along the
    principal axes, which is far faster than a neighbour search.
    """
    keep = np.ones(len(points), bool)
    if len(points) < _FEWEST_POINTS:
        return keep
    columns = centred_columns(points)[1]
    centre, core = _core(columns)
    axes, spread = axes_of(core)
    if spread[1] <= 1e-9 * spread[0]:
        return keep
    spacing = np.sqrt(_AREA_PER_SPREADS * spread[0] * spread[1] / len(points))
    size = max(_CELL_SPACINGS * spacing, spread[0] / cells_per_spread)
    reach = np.ceil(_GRID_SPREADS * spread / size) + _NEAR_CELLS + 1
    cells = (axes / size) @ columns
    cells -= (axes @ centre / size)[:, None]
    np.floor(cells, out=cells)
    low, high = cells.min(axis=1), cells.max(axis=1)
    if (low < -reach).any() or (high >= reach).any():
        cells.clip(-reach[:, None], reach[:, None] - 1, out=cells)
        low, high = low.clip(-reach, reach - 1), high.clip(-reach, reach - 1)
    shape = (high - low + 1).astype(int)
    strides = np.array([shape[1] * shape[2], shape[2], 1.0])
    cell = (strides @ cells - strides @ low).astype(int)

    occupied = np.zeros(shape, bool)
    occupied.ravel()[cell] = True
    if occupied.size < _SMALL_GRID and is_connected(occupied):
        return keep
    pieces, count = ndimage.label(occupied, _TOUCHING)
    if count == 1:
        return keep
    piece = pieces.ravel()[cell]
    sizes = np.bincount(piece)
    kept = sizes >= min(max(share * len(points), 2), sizes.max())
    if np.count_nonzero(kept) > 1 and np.isfinite(widest_gap):
        boxes = np.array(
            [[(at.start, at.stop) for at in box] for box in ndimage.find_objects(pieces)]
        )
        main = boxes[sizes.argmax() - 1]
        gaps = np.maximum(boxes[..., 0] - main[:, 1], main[:, 0] - boxes[..., 1]).max(axis=1)
        near = np.append(False, gaps <= widest_gap * np.ptp(main, axis=1).max())
        if (kept & ~near).any():  # that piece has turned and coarsened the grid, so look again
            keep = near[piece]
            keep[keep] = body_mask(points[keep], share, cells_per_spread, widest_gap)
            return keep
    doubtful = ~kept & (sizes >= _FEWEST_NEAR_POINTS)
    if doubtful.any():
        near = ndimage.maximum_filter(kept[pieces], 2 * _NEAR_CELLS + 1)
        kept |= doubtful & (np.bincount(pieces[near], minlength=count + 1) > 0)
    return kept[piece]


def _core(
    offsets: Float[np.ndarray, "3 points"],
) -> tuple[Float[np.ndarray, "3"], Float[np.ndarray, "3 core"]]:
    """Centred anew without the far points, a few of which would turn and stretch the axes."""
    centre = np.zeros(3)
    for _ in range(3):
        squared = np.einsum("ij,ij->j", offsets, offsets)
        limit = 12 * squared.sum() / len(squared)
        if squared.max() <= limit:
            break
        shift, offsets = centred_columns(offsets.compress(squared <= limit, axis=1).T)
        centre += shift
    return centre, offsets
