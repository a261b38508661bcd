"""The region that a leaf's points cover in its flat chart."""

import numpy as np
from jaxtyping import Float
from scipy import ndimage

from phenojax.geometry.bitmaps import Image, dilate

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
    reached = dilate(seen, _CLOSING_PIXELS)
    clear, regions = ndimage.label(~reached)
    outside = dilate(clear == clear[0, 0], _CLOSING_PIXELS)
    solid = ~(outside if regions == 1 else dilate(~reached, _CLOSING_PIXELS))
    covered = np.count_nonzero(dilate(seen, 1) & solid) / np.count_nonzero(solid)
    margin = float(np.interp(covered, _COVERED_SHARES, _MARGINS))
    inner = np.s_[pad:-pad, pad:-pad]
    return ~outside[inner], (~outside & dilate(outside, 1))[inner], margin
