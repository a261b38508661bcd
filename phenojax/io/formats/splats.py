"""Gaussian splats. Each splat's centre is a point; its fields follow the 3DGS PLY convention."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float, UInt8

from phenojax.core.cloud import Cloud
from phenojax.core.errors import InputError
from phenojax.io.formats.colours import from_fractions
from phenojax.io.formats.fields import AXES, COLOURS
from phenojax.io.formats.records import Records, check_count

MIN_OPACITY = 0.1

_RECORD = np.dtype([("centre", "<f4", 3), ("size", "<f4", 3), ("rgba", "u1", 4), ("rot", "u1", 4)])
SPLAT_FIELDS = {"opacity", "scale_0", "rot_0"}
_BASE_HARMONICS = ("f_dc_0", "f_dc_1", "f_dc_2")
_BASE_HARMONIC_VALUE = 0.5 / np.sqrt(np.pi)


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
        | {"opacity": opacity_logits(rows["rgba"][:, 3])}
        | {f"scale_{index}": column for index, column in enumerate(log_size.T)}
        | {f"rot_{index}": q.astype(np.float32) / 128 - 1 for index, q in enumerate(rows["rot"].T)}
    )


def opacity_logits(alpha: UInt8[np.ndarray, " splats"]) -> Float[np.ndarray, " splats"]:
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
