"""Colours of any depth to the 8 bits that viewers expect."""

import numpy as np
from jaxtyping import Float, Shaped, UInt8

_MAX_FRACTION = 1.5  # blending leaves some fractions a little over 1


def byte_colours(
    colours: Shaped[np.ndarray, "3 points"],
) -> UInt8[np.ndarray, "3 points"] | None:
    """From fractions, or from 8, 12 or 16 bits; None if the values are none of these.

    The values must tell the depth, since a 16-bit field often holds fewer bits and text has no
    types. A point without a colour becomes black.
    """
    if colours.dtype == np.uint8:
        return colours
    is_float = colours.dtype.kind == "f"
    if is_float:
        colours = np.nan_to_num(colours, posinf=0, neginf=0)
    lowest, highest = float(colours.min()), float(colours.max())
    if lowest <= -1 or highest >= 2**16:
        return None
    if is_float and highest <= _MAX_FRACTION:
        return from_fractions(colours)
    if highest < 2**8:
        return (np.rint(colours.clip(0, 255)) if is_float else colours).astype(np.uint8)
    words = colours.clip(0).astype(np.uint16)
    # Bytes are widened to 16 bits by a factor of 256 or 257, which shows even in a dark scan.
    is_12_bit = highest < 2**12 and (words % 256).any() and (words % 257).any()
    return (words >> (4 if is_12_bit else 8)).astype(np.uint8)


def from_fractions(fractions: Float[np.ndarray, "*shape"]) -> UInt8[np.ndarray, "*shape"]:
    return np.rint(255 * np.nan_to_num(fractions).clip(0, 1)).astype(np.uint8)
