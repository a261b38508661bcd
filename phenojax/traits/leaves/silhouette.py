"""The region that a leaf's points cover in its flat chart."""

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

Image = Bool[np.ndarray, "rows columns"]

PIXELS_PER_SPACING = 2
_CLOSING_PIXELS = 7  # a bay in the margin narrower than twice this is a gap in the sampling
# How much of the blade lies next to a point, and how far the margin lies beyond the outermost
# points, in pixels: for randomly placed points, and for points on a lattice.
_COVERED_SHARES = (0.72, 0.93)
_MARGINS = (0.6, -0.25)


def silhouette(
    pixels: Float[np.ndarray, "2 points"], shape: tuple[int, int]
) -> tuple[Image, Image, float]:
    """The blade's pixels, those on its rim, and how far its true margin lies beyond them.

    Holes are filled: most are the shadows of other organs.
    """
    pad = _CLOSING_PIXELS + 1
    seen = np.zeros((shape[0] + 2 * pad, shape[1] + 2 * pad), bool)
    seen[tuple(pixels.astype(int) + pad)] = True
    reached = _dilated(seen)
    clear, regions = ndimage.label(~reached)
    outside = _dilated(clear == clear[0, 0])
    solid = ~(outside if regions == 1 else _dilated(~reached))
    covered = np.count_nonzero(_dilated(seen, 1) & solid) / np.count_nonzero(solid)
    margin = float(np.interp(covered, _COVERED_SHARES, _MARGINS))
    inner = np.s_[pad:-pad, pad:-pad]
    return ~outside[inner], (~outside & _dilated(outside, 1))[inner], margin


def _dilated(image: Image, radius: int = _CLOSING_PIXELS) -> Image:
    """By a disc, a row of it at a time. `ndimage` adds 4% to the CPU time of a 46-leaf scan."""
    wide, result, width = image.copy(), np.zeros_like(image), 0
    for row in range(radius, -1, -1):
        while (width + 1) ** 2 + row**2 <= (radius + 0.4) ** 2:
            width += 1
            wide[:, width:] |= image[:, :-width]
            wide[:, :-width] |= image[:, width:]
        result[row:] |= wide[: len(image) - row]
        result[: len(image) - row] |= wide[row:]
    return result
