"""The width of a long leaf that is rolled up, or whose fold the scanner has filled in.

A phone's scan bridges the trough of a maize leaf, so that its section comes out as a fat closed
loop, and a surface through the middle of that is far narrower than the blade. Such a section, like
an open V or C, is the blade plus one straight bridge: its girth less its longest chord.
"""

import numpy as np
from jaxtyping import Float

_SLICE_POINTS = 32
_FEWEST_SLICES = 5
_THINNEST_SHARE = 0.2
_TURNS = np.linspace(0, np.pi, 16, endpoint=False)
_CALIPERS = np.stack([np.cos(_TURNS), np.sin(_TURNS)], axis=1)


def unfolded_widths(
    unrolled: Float[np.ndarray, "3 points"],
    heights: Float[np.ndarray, " points"],
    places: Float[np.ndarray, " places"],
) -> Float[np.ndarray, " places"]:
    """Widths at places along the leaf, from the points' chart and distances from the mid-surface."""
    slices = len(heights) // _SLICE_POINTS
    if slices < _FEWEST_SLICES:
        return np.zeros(len(places))
    members = np.argsort(unrolled[0])[
        np.linspace(0, len(heights) - 1, slices * _SLICE_POINTS).astype(int)
    ]
    members = members.reshape(slices, _SLICE_POINTS)
    spans = np.ptp(np.tensordot(_CALIPERS, unrolled[1:, members], 1), axis=2)
    girth = np.pi * spans.mean(axis=0)  # Cauchy's formula for a convex outline
    # Noise, or an even thickening of the blade, shows in the thinnest slices and is no fold.
    half_thickness = np.quantile(heights[members].mean(axis=1), _THINNEST_SHARE)
    widths = girth - spans.max(axis=0) - 4 * half_thickness
    return np.interp(places, unrolled[0, members].mean(axis=1), widths, left=0, right=0)
