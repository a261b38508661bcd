"""The region that a leaf's points cover in its flat chart."""

from functools import cache

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

PIXELS_PER_SPACING = 2
_CLOSING_PIXELS = 7  # a bay in the margin narrower than twice this is a gap in the sampling
# How much of the blade lies next to a point, and how far the margin lies beyond the outermost
# points, in pixels: for randomly placed points, and for points on a lattice.
_COVERED_SHARES = (0.72, 0.93)
_MARGINS = (0.6, -0.25)

Image = Bool[np.ndarray, "rows columns"]


def silhouette(
    pixels: Float[np.ndarray, "2 points"], shape: tuple[int, int]
) -> tuple[Image, Image, float]:
    """The blade's pixels, those on its rim, and how far its true margin lies beyond them.

    Holes are filled: most are the shadows of other organs.
    """
    pad = _CLOSING_PIXELS + 1
    seen = np.zeros((shape[0] + 2 * pad, shape[1] + 2 * pad), bool)
    seen[tuple(pixels.astype(int) + pad)] = True
    reached = _dilate(seen, _CLOSING_PIXELS)
    clear, _ = ndimage.label(~reached)
    outside = _dilate(clear == clear[0, 0], _CLOSING_PIXELS)
    solid = ~_dilate(~reached, _CLOSING_PIXELS)
    covered = np.count_nonzero(_dilate(seen, 1) & solid) / np.count_nonzero(solid)
    margin = float(np.interp(covered, _COVERED_SHARES, _MARGINS))
    inner = np.s_[pad:-pad, pad:-pad]
    return ~outside[inner], (~outside & _dilate(outside, 1))[inner], margin


def _dilate(image: Image, radius: int) -> Image:
    """By a disc, as shifted rows: twenty times faster than `ndimage` on these small images."""
    result, widened, width = np.zeros_like(image), image.copy(), 0
    for shift, reach in _disc(radius):
        while width < reach:
            width += 1
            widened[:, width:] |= image[:, :-width]
            widened[:, :-width] |= image[:, width:]
        result[shift:] |= widened[: len(image) - shift]
        result[: len(image) - shift] |= widened[shift:]
    return result


@cache
def _disc(radius: int) -> list[tuple[int, int]]:
    """Each row's distance from the centre and its half-length, from the top down."""
    return [(row, int(np.sqrt((radius + 0.4) ** 2 - row**2))) for row in range(radius, -1, -1)]
