"""Morphology on small binary images.

An image is packed into one Python integer, where a shift moves it whole. On an organ's few
thousand cells, that is several times faster than `ndimage`.
"""

import math
from functools import cache

import numpy as np
from jaxtyping import Bool

Image = Bool[np.ndarray, "rows columns"]


def dilate(image: Image, radius: int) -> Image:
    """By a disc."""
    padded = np.zeros((len(image), image.shape[1] + radius), bool)  # so that rows do not wrap
    padded[:, radius:] = image
    bits = widened = _pack(padded)
    result = width = 0
    for row, reach in _disc(radius):
        while width < reach:
            width += 1
            widened |= bits << width | bits >> width
        shift = row * padded.shape[1]
        result |= widened << shift | widened >> shift
    result &= (1 << padded.size) - 1
    octets = np.frombuffer(result.to_bytes((padded.size + 7) // 8, "little"), np.uint8)
    flat = np.unpackbits(octets, count=padded.size, bitorder="little").view(bool)
    return flat.reshape(padded.shape)[:, radius:]


def is_connected(cells: Bool[np.ndarray, "x y z"]) -> bool:
    """Whether the true cells are one piece. Cells that share a corner touch."""
    x, y, z = cells.shape
    padded = np.zeros((x, y + 1, z + 1), bool)
    padded[:, :y, :z] = cells
    bits = _pack(padded)
    reached, before = bits & -bits, 0
    while reached != before:
        before = reached
        for stride in (1, z + 1, (y + 1) * (z + 1)):
            reached |= reached << stride | reached >> stride
        reached &= bits
    return reached == bits


def _pack(cells: Bool[np.ndarray, "*cells"]) -> int:
    return int.from_bytes(np.packbits(cells, bitorder="little").tobytes(), "little")


@cache
def _disc(radius: int) -> list[tuple[int, int]]:
    """Each row's distance from the centre and its half-length, from the top down."""
    return [(row, int(math.sqrt((radius + 0.4) ** 2 - row**2))) for row in range(radius, -1, -1)]
