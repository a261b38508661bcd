"""Gaussian splats. Each splat's centre is a point; its fields follow the 3DGS PLY convention."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float, UInt8, UInt32

from phenojax.core.cloud import Cloud
from phenojax.core.errors import InputError
from phenojax.io.formats.fields import AXES, COLOURS, from_fractions
from phenojax.io.formats.records import Columns, Records, check_count

MIN_OPACITY = 0.1

_RECORD = np.dtype([("centre", "<f4", 3), ("size", "<f4", 3), ("rgba", "u1", 4), ("rot", "u1", 4)])
SPLAT_FIELDS = {"opacity", "scale_0", "rot_0"}
_BASE_HARMONICS = ("f_dc_0", "f_dc_1", "f_dc_2")
_BASE_HARMONIC_VALUE = 0.5 / np.sqrt(np.pi)
_CHUNK_SPLATS = 256
_WORDS = ("packed_position", "packed_scale", "packed_rotation", "packed_color")
_VECTOR_BITS = (11, 10, 11)
_SCALES = ("scale_x", "scale_y", "scale_z")


def read_splat(path: Path) -> Records:
    """The headerless `.splat` of web viewers."""
    count, spare = divmod(path.stat().st_size, _RECORD.itemsize)
    check_count(count)
    rows = np.fromfile(path, _RECORD, count)
    if spare or (rows["size"] < 0).any():
        raise InputError("the file is truncated, or is not a list of 32-byte splats")
    with np.errstate(divide="ignore", invalid="ignore"):
        log_size = np.log(rows["size"])
    return Records(
        dict(zip(AXES, rows["centre"].T, strict=True))
        | dict(zip(COLOURS, rows["rgba"].T, strict=False))
        | {"opacity": _opacity_logits(rows["rgba"][:, 3])}
        | {f"scale_{index}": column for index, column in enumerate(log_size.T)}
        | {f"rot_{index}": q.astype(np.float32) / 128 - 1 for index, q in enumerate(rows["rot"].T)}
    )


def _opacity_logits(alpha: UInt8[np.ndarray, " splats"]) -> Float[np.ndarray, " splats"]:
    """From the middle of each byte's range, which keeps 0 and 255 finite."""
    opacity = (alpha.astype(np.float32) + 0.5) / 256
    return np.log(opacity / (1 - opacity))


def with_splat_colours(cloud: Cloud) -> Cloud:
    """Adds plain colours to a splat PLY, which stores only spherical harmonics."""
    if COLOURS[0] in cloud.fields or not set(_BASE_HARMONICS) <= cloud.fields.keys():
        return cloud
    harmonics = np.nan_to_num(np.stack([cloud.fields[name] for name in _BASE_HARMONICS]))
    colours = from_fractions(0.5 + _BASE_HARMONIC_VALUE * harmonics)
    return replace(cloud, fields=dict(zip(COLOURS, colours, strict=True)) | cloud.fields)


def is_splat(cloud: Cloud) -> bool:
    return cloud.fields.keys() >= SPLAT_FIELDS


def transparent_splats(cloud: Cloud) -> Bool[np.ndarray, " points"]:
    """The splats too faint to be a surface. All false for any other cloud."""
    if not is_splat(cloud):
        return np.zeros(len(cloud), bool)
    return cloud.fields["opacity"] < np.log(MIN_OPACITY / (1 - MIN_OPACITY))


def is_compressed(vertices: Columns) -> bool:
    return _WORDS[0] in vertices and AXES[0] not in vertices


def decompressed(vertices: Columns, chunks: Columns) -> Columns:
    """The compressed PLY of SuperSplat and PlayCanvas as an ordinary one, with plain colours.

    Each run of 256 splats has a `chunk` record with the bounds of its values. A splat is four
    32-bit words, whose bit fields are fractions of those bounds.
    """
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
        | {"opacity": _opacity_logits(colour.astype(np.uint8))}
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
