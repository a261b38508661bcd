"""The width of a long leaf whose fold the scanner has filled in.

A phone's scan wraps the trough and the ruffles of a maize leaf in one skin, so that its sections
come out as fat loops, and a surface through their middle is far narrower than the blade. Pressed
flat, such a loop is half its girth wide.
"""

import numpy as np
from jaxtyping import Float
from scipy import ndimage

_SLICE_POINTS = 32
_FEWEST_SLICES = 3
_EVEN_THICKNESS = (0.45, 0.65)  # thin slices against thick ones: in a filled fold, in an even shell
_NECK_LENGTH = 2.5  # in the blade's largest width
_TURNS = np.linspace(0, np.pi, 16, endpoint=False)
_CALIPERS = np.stack([np.cos(_TURNS), np.sin(_TURNS)], axis=1)


def unfolded_widths(
    unrolled: Float[np.ndarray, "3 points"],
    heights: Float[np.ndarray, " points"],
    places: Float[np.ndarray, " places"],
) -> Float[np.ndarray, " places"]:
    """Widths at places along the leaf, from its chart and its points' heights over the blade."""
    slices = len(heights) // _SLICE_POINTS
    if slices < _FEWEST_SLICES:
        return np.zeros(len(places))
    ranks = np.linspace(0, len(heights) - 1, slices * _SLICE_POINTS).astype(int)
    members = np.argsort(unrolled[0])[ranks].reshape(slices, _SLICE_POINTS)
    spans = np.ptp(np.tensordot(_CALIPERS, unrolled[1:, members], 1), axis=2)
    girth = np.pi * spans.mean(axis=0)  # Cauchy's formula for a convex outline
    # Noise, or a shell that is equally thick everywhere, adds girth but is no fold.
    thin, thick = np.quantile(heights[members].mean(axis=1), [0.1, 0.9])
    evenness = np.interp(thin / (thick + 1e-30), _EVEN_THICKNESS, (0, 1))
    widths = girth / 2 - 2 * thin - evenness * (thick - thin)
    return np.interp(places, unrolled[0, members].mean(axis=1), widths, left=0, right=0)


def without_necks(
    widths: Float[np.ndarray, " places"], step: float
) -> Float[np.ndarray, " places"]:
    """A strap's outline has no necks: they are ruffles that the scan lost, or hidden stretches."""
    smooth = ndimage.uniform_filter1d(widths, 3, mode="nearest")
    window = 2 * int(_NECK_LENGTH * widths.max() / step / 2) + 1
    closed = ndimage.grey_closing(np.pad(smooth, window), window)[window:-window]
    return widths + closed - smooth
