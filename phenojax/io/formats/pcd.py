"""PCL's PCD: ASCII, binary and compressed."""

import struct
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO

import numpy as np

from phenojax.core.errors import InputError
from phenojax.io.files import as_damage
from phenojax.io.formats.number_rows import is_count, read_declared_rows, ungrouped
from phenojax.io.formats.records import (
    Columns,
    Records,
    check_count,
    cut_short,
    named_columns,
    too_long,
)

_MAX_HEADER_LINES = 100
_MAX_VALUES_PER_POINT = 4096
_MAX_LZF_RATIO = 90  # three bytes stand for 264 at most

_Field = tuple[str, np.dtype, int]  # name, type, and values per point


def read_pcd(path: Path) -> Records:
    with path.open("rb") as stream:
        header, header_lines = _read_header(stream)
        fields, count = _fields(header), _point_count(header)
        types = [
            (name if width == 1 else f"{name}_{index}", dtype)
            for name, dtype, width in fields
            for index in range(width)
        ]
        match header["DATA"]:
            case ["ascii"]:
                with TextIOWrapper(stream, "utf-8") as lines:
                    columns = read_declared_rows(lines, types, count, header_lines + 1)
            case [("binary" | "binary_compressed") as encoding]:
                blocks = _read_blocks(stream.read(), fields, count, encoding != "binary")
                values = (column for block in blocks for column in block.T)
                columns = named_columns([name for name, _ in types], values)
            case other:
                raise InputError(f"its PCD header has the unknown encoding {' '.join(other)!r}")
    # Fields named _ are padding.
    columns = {name: values for name, values in columns.items() if name.strip("_0123456789")}
    return Records(_with_unpacked_colours(columns))


def _read_header(stream: BinaryIO) -> tuple[dict[str, list[str]], int]:
    header = {}
    for line_number in range(1, _MAX_HEADER_LINES):
        if words := stream.readline(2**16).decode("utf-8-sig", "replace").split():
            header[words[0].upper()] = [ungrouped(word) for word in words[1:]]
        if {"FIELDS", "SIZE", "TYPE", "DATA"} <= header.keys():
            return header, line_number
    raise InputError(
        "the file is truncated or not a PCD: its header lacks FIELDS, SIZE, TYPE or DATA"
    )


def _fields(header: dict[str, list[str]]) -> list[_Field]:
    names = header["FIELDS"]
    widths = _counts(header, "COUNT") if "COUNT" in header else [1] * len(names)
    if (
        not len(names) == len(widths) == len(header["SIZE"]) == len(header["TYPE"]) > 0
        or not set(header["TYPE"]) <= set("FIU")
        or not set(header["SIZE"]) <= set("1248")
        or ("F", "1") in zip(header["TYPE"], header["SIZE"], strict=True)
        or not 0 < sum(widths) <= _MAX_VALUES_PER_POINT
    ):
        raise InputError("FIELDS, SIZE, TYPE and COUNT in its PCD header do not fit together")
    kinds = zip(header["TYPE"], header["SIZE"], strict=True)
    types = [np.dtype(f"<{kind.lower()}{size}") for kind, size in kinds]
    # PCL writes padding of no length.
    return [field for field in zip(names, types, widths, strict=True) if field[2]]


def _point_count(header: dict[str, list[str]]) -> int:
    counts = set(_counts(header, "POINTS"))
    if header.get("WIDTH"):
        counts.add(_counts(header, "WIDTH")[0] * (_counts(header, "HEIGHT") or [1])[0])
    check_count(max(counts, default=0))
    if len(counts) != 1:
        raise InputError("POINTS, WIDTH and HEIGHT in its PCD header do not fit together")
    if not max(counts):
        raise InputError("it holds no points")
    return counts.pop()


def _counts(header: dict[str, list[str]], key: str) -> list[int]:
    words = header.get(key, [])
    if not all(map(is_count, words)):
        raise InputError(f"the file is damaged: {key} in its PCD header is not a whole number")
    return [int(word) for word in words]


def _read_blocks(
    body: bytes, fields: list[_Field], count: int, compressed: bool
) -> list[np.ndarray]:
    """For each field, its values with a row per point."""
    point_size = sum(dtype.itemsize * width for _, dtype, width in fields)
    if not compressed:
        if len(body) < count * point_size:
            raise cut_short(count, len(body) // point_size)
        if body[count * point_size :].strip(b"\0\r\n"):  # PCL pads to a whole page
            raise too_long(count)
        rows = np.frombuffer(body, [("", dtype, (width,)) for _, dtype, width in fields], count)
        return [rows[f"f{index}"] for index in range(len(fields))]

    import lzf

    with as_damage(struct.error):
        packed_size, size = struct.unpack_from("<II", body)
    packed = body[8 : 8 + packed_size]
    if len(packed) < packed_size:
        raise cut_short(packed_size, len(packed), "compressed bytes")
    is_possible = size == count * point_size <= _MAX_LZF_RATIO * packed_size
    with as_damage(ValueError):
        unpacked = lzf.decompress(packed, size) if is_possible else None
    if unpacked is None or len(unpacked) != size:
        raise InputError(f"its compressed data do not hold the {count:,} points of its header")
    # Compressed data are stored field after field.
    layout = [("", dtype, (count, width)) for _, dtype, width in fields]
    return list(np.frombuffer(unpacked, layout, 1)[0])


def _with_unpacked_colours(columns: Columns) -> Columns:
    """PCL packs a colour's bytes into one 32-bit number, often declared as a float."""
    for name in sorted({"rgb", "rgba"} & columns.keys()):
        packed = columns[name]
        if packed.dtype.kind == "f":
            with np.errstate(invalid="ignore"):
                # ASCII files print the bits as an integer even when the header says float.
                whole = ((packed >= 0) & (packed < 2.0**32) & (packed == np.rint(packed))).all()
                packed = packed if whole else packed.astype(np.float32).view(np.uint32)
        shifts = {"red": 16, "green": 8, "blue": 0} | ({"alpha": 24} if name == "rgba" else {})
        columns |= {c: (packed.astype(np.int64) >> by).astype(np.uint8) for c, by in shifts.items()}
        del columns[name]
    return columns
