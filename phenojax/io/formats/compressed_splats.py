"""The compressed PLY of SuperSplat and PlayCanvas.

Each run of 256 splats has a `chunk` record with the bounds of its values. A splat is four 32-bit
words, whose bit fields are fractions of those bounds.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, UInt32

from phenojax.core.errors import InputError
from phenojax.io.formats.colours import from_fractions
from phenojax.io.formats.fields import AXES, COLOURS
from phenojax.io.formats.records import Columns
from phenojax.io.formats.splats import opacity_logits

_CHUNK_SPLATS = 256
_WORDS = ("packed_position", "packed_scale", "packed_rotation", "packed_color")
_VECTOR_BITS = (11, 10, 11)
_SCALES = ("scale_x", "scale_y", "scale_z")


def is_compressed(vertices: Columns) -> bool:
    return _WORDS[0] in vertices and AXES[0] not in vertices


def decompressed(vertices: Columns, chunks: Columns) -> Columns:
    """The fields of an ordinary splat PLY, with plain colours."""
    count = len(vertices[_WORDS[0]])
    bounds = {f"{end}_{name}" for end in ("min", "max") for name in (*AXES, *_SCALES)}
    if not (
        set(_WORDS) <= vertices.keys()
        and bounds <= chunks.keys()
        and len(chunks["min_x"]) == -(-count // _CHUNK_SPLATS)
    ):
        raise InputError("its splats are compressed in an unknown way. Export it uncompressed")
    position, scale, rotation, colour = (vertices[name].astype(np.uint32) for name in _WORDS)
    chunk = np.arange(count) // _CHUNK_SPLATS

    def within_bounds(name: str, fraction: np.ndarray) -> np.ndarray:
        if f"min_{name}" not in chunks:  # older files have no bounds for colours
            return fraction
        low, high = (chunks[f"{end}_{name}"].astype(float)[chunk] for end in ("min", "max"))
        return low + fraction * (high - low)

    centre = map(within_bounds, AXES, _fractions(position, _VECTOR_BITS))
    log_size = map(within_bounds, _SCALES, _fractions(scale, _VECTOR_BITS))
    rgb = map(within_bounds, "rgb", _fractions(colour >> 8, (8, 8, 8)))
    return (
        {name: values.astype(np.float32) for name, values in zip(AXES, centre, strict=True)}
        | dict(zip(COLOURS, map(from_fractions, rgb), strict=True))
        | {"opacity": opacity_logits(colour.astype(np.uint8))}
        | {f"scale_{index}": values.astype(np.float32) for index, values in enumerate(log_size)}
        | {f"rot_{index}": values for index, values in enumerate(_quaternions(rotation).T)}
    )


def _fractions(
    words: UInt32[np.ndarray, " splats"], widths: Sequence[int]
) -> list[Float[np.ndarray, " splats"]]:
    """Bit fields as 0 to 1. The last one is the word's lowest bits."""
    return [
        ((words >> sum(widths[index + 1 :])) & (2**width - 1)) / (2**width - 1)
        for index, width in enumerate(widths)
    ]


def _quaternions(words: UInt32[np.ndarray, " splats"]) -> Float[np.ndarray, "splats 4"]:
    """The top two bits say which part is the largest. It is left out, as the length is 1."""
    others = (np.stack(_fractions(words, (10, 10, 10)), axis=1) - 0.5) * np.sqrt(2)
    is_largest = np.arange(4) == (words >> 30)[:, None]
    quaternions = np.empty(is_largest.shape, np.float32)
    quaternions[~is_largest] = others.ravel()
    quaternions[is_largest] = np.sqrt((1 - (others**2).sum(axis=1)).clip(0))
    return quaternions
