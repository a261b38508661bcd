"""From a file's columns to a `Cloud` and back: coordinates, labels, colours and field names."""

import re
from collections.abc import Collection

import numpy as np
from jaxtyping import Float, Int, Shaped, UInt8

from phenojax.core.cloud import NO_INSTANCE, UNLABELLED, Cloud
from phenojax.core.errors import InputError
from phenojax.io.formats.records import Columns, Records, named_columns

AXES = ("x", "y", "z")
COLOURS = ("red", "green", "blue")
NORMALS = ("nx", "ny", "nz")
CLASS_FIELD = "scalar_class"
INSTANCE_FIELD = "scalar_instance"

_SPELLINGS = {
    "x": r"x([_ ]*[(\[]?[mc]?m[)\]]?)?|easting",
    "y": r"y([_ ]*[(\[]?[mc]?m[)\]]?)?|northing",
    "z": r"z([_ ]*[(\[]?[mc]?m[)\]]?)?|elevation",
    "red": "r|(diffuse_)?red",
    "green": "g|(diffuse_)?green",
    "blue": "b|(diffuse_)?blue",
    "nx": "nx|normal_?x",
    "ny": "ny|normal_?y",
    "nz": "nz|normal_?z",
    # Each pass through an older CloudCompare adds the prefix once more.
    CLASS_FIELD: "(scalar_)*class",
    INSTANCE_FIELD: "(scalar_)*instance",
}
# What -1 becomes in an unsigned type of 16, 32 or 64 bits. A single float rounds the second up.
_WIDE_NO_DATA = (2.0**16 - 1, 2.0**32 - 1, 2.0**32, 2.0**64)
_MAX_FRACTION = 1.5  # blending leaves some fractions a little over 1


def standard_name(name: str) -> str:
    """Our spelling of a well-known field; any other name is kept, as one word."""
    for standard, spellings in _SPELLINGS.items():
        if re.fullmatch(spellings, name.strip(), re.IGNORECASE):
            return standard
    return re.sub(r'[\s,;|"#]+', "_", name.strip())


def with_standard_names(columns: Columns) -> Columns:
    """Where two columns claim one standard name, the one that is spelled so keeps it."""
    names = [name if standard_name(name) in columns else standard_name(name) for name in columns]
    return named_columns(names, columns.values())


def to_cloud(records: Records) -> Cloud:
    """Expects standard names."""
    fields = dict(records.columns)
    if not set(AXES) <= fields.keys():
        raise InputError(f"it has no x, y and z among its fields ({', '.join(fields)})")
    if not len(fields["x"]):
        raise InputError("it holds no points")
    points = np.empty((len(fields["x"]), 3))
    with np.errstate(invalid="ignore"):  # a signalling NaN is still just a missing point
        for axis, name in enumerate(AXES):
            points[:, axis] = fields.pop(name)
    classes = _labels(fields, CLASS_FIELD, UNLABELLED)
    instances = _labels(fields, INSTANCE_FIELD, NO_INSTANCE)
    # Copies, so that the file's buffer can be freed.
    fields = {name: v.astype(v.dtype.newbyteorder("=")) for name, v in fields.items()}
    if set(COLOURS) <= fields.keys():
        colours = byte_colours(np.stack([fields[name] for name in COLOURS]))
        fields |= {} if colours is None else dict(zip(COLOURS, colours, strict=True))
    return Cloud(points, classes, instances, fields, records.faces)


def to_columns(cloud: Cloud) -> Columns:
    """Coordinates, fields, then labels."""
    columns = dict(zip(AXES, cloud.points.T, strict=True)) | with_standard_names(cloud.fields)
    for name, labels in ((CLASS_FIELD, cloud.classes), (INSTANCE_FIELD, cloud.instances)):
        if labels is not None:
            columns[name] = labels
    return columns


def without_no_data(
    labels: Shaped[np.ndarray, " points"], named: Collection[int] = ()
) -> Shaped[np.ndarray, " points"]:
    """-1 for the largest value of an unsigned type, which stands for "none" where -1 cannot.

    Text and CloudCompare's floats have lost the type, and there 255 is an ordinary label. So is
    a value that is `named`, or that the numbering really reaches.
    """
    if labels.dtype.kind not in "uf":
        return labels
    highest = float(np.fmax.reduce(labels, initial=0))
    if highest not in ((255,) if labels.dtype == np.uint8 else _WIDE_NO_DATA) or highest in named:
        return labels
    labels = labels.astype(float)
    if highest < 2**16 and (labels == highest - 1).any():
        return labels
    return np.where(labels == highest, -1, labels)


def _labels(fields: Columns, name: str, missing: int) -> Int[np.ndarray, " points"] | None:
    if name not in fields:
        return None
    values = fields.pop(name)
    values = np.where(values >= 0, values, np.int8(missing))  # NaN compares as false
    wrong = values > np.float64(2**31 - 1)
    if values.dtype.kind == "f":
        wrong |= values != np.rint(values)
    if wrong.any():
        raise InputError(
            f"{name} is {values[wrong][0]:g} at point {np.argmax(wrong) + 1}, but labels are "
            "whole numbers under 2^31. Was the field interpolated or smoothed?"
        )
    return values.astype(np.int32)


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
