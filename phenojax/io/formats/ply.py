"""PLY, ASCII and binary in both byte orders, with or without faces.

Written here because the permissively licensed readers either accept a truncated file or refuse
big-endian meshes, and take longer to import than a scan takes to read.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np
from jaxtyping import Int, Shaped

from phenojax.core.cloud import Cloud
from phenojax.core.errors import InputError
from phenojax.io.files import atomic_write
from phenojax.io.formats.fields import AXES, to_columns
from phenojax.io.formats.number_rows import NumberParser, is_count, read_declared_rows, ungrouped
from phenojax.io.formats.records import (
    Columns,
    Records,
    check_count,
    cut_short,
    named_columns,
    too_long,
    triangles,
)
from phenojax.io.formats.splats import decompressed, is_compressed

FORMAT_VERSION = 1

_TYPE_NAMES = {
    "int8": "char",
    "uint8": "uchar",
    "int16": "short",
    "uint16": "ushort",
    "int32": "int",
    "uint32": "uint",
    "float32": "float",
    "float64": "double",
}
_TYPES = {name: np.dtype(pair[0]) for pair in _TYPE_NAMES.items() for name in pair}
_TYPES |= {name: np.dtype(name) for name in ("int64", "uint64", "float16")}
_BYTE_ORDERS: dict[str, Literal["=", "<", ">"]] = {
    "ascii": "=",
    "binary_little_endian": "<",
    "binary_big_endian": ">",
}
_CORNER_NAMES = ("vertex_indices", "vertex_index")
_MAX_HEADER_BYTES = 2**20


@dataclass(frozen=True)
class _Property:
    name: str
    dtype: np.dtype
    length_dtype: np.dtype | None  # only a list has one


@dataclass(frozen=True)
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)

    def cut_short(self, found: int) -> InputError:
        what = "points" if self.name == "vertex" else f"{self.name} records"
        return cut_short(self.count, found, what)


# An element's scalar columns, then its polygons: all their corners, and how many each has.
_Content = tuple[Columns, Int[np.ndarray, " corners"], Int[np.ndarray, " polygons"]]
_NOTHING = np.empty(0, np.int64)


def read_ply(path: Path) -> Records:
    with path.open("rb") as stream:
        is_ascii, elements, header_lines = _read_header(stream)
        vertices = next((element for element in elements if element.name == "vertex"), None)
        if vertices is None or not vertices.count or not vertices.properties:
            raise InputError("it holds no points")
        check_count(vertices.count)
        elements = [element for element in elements if element.count and element.properties]
        if is_ascii:
            with TextIOWrapper(stream, "utf-8") as lines:
                contents, rest = _read_ascii(lines, elements, header_lines)
        else:
            contents, rest = _read_binary(stream.read(), elements)
    if rest:
        raise too_long(vertices.count)
    columns = contents["vertex"][0]
    if is_compressed(columns):
        columns = decompressed(columns, contents["chunk"][0] if "chunk" in contents else {})
    _, corners, sizes = contents.get("face", ({}, _NOTHING, _NOTHING))
    return Records(columns, triangles(corners, sizes, vertices.count))


def write_ply(path: str | Path, cloud: Cloud) -> None:
    """Writes a binary PLY that reads back to the same coordinates, labels, fields and faces."""
    columns = to_columns(cloud)
    types = {name: _stored_type(values) for name, values in columns.items()}
    with np.errstate(over="ignore"):
        narrow = cloud.points.astype(np.float32)
    exact = ((narrow == cloud.points) | np.isnan(narrow)).all()
    types |= dict.fromkeys(AXES, np.dtype("f4" if exact else "f8"))
    rows = np.empty(len(cloud), [(name, dtype.newbyteorder("<")) for name, dtype in types.items()])
    for name, values in columns.items():
        rows[name] = values

    header = ["ply", "format binary_little_endian 1.0", f"comment phenojax format {FORMAT_VERSION}"]
    header += [f"element vertex {len(cloud)}"]
    header += [f"property {_TYPE_NAMES[dtype.name]} {name}" for name, dtype in types.items()]
    faces = np.empty(0 if cloud.faces is None else len(cloud.faces), "u1, 3<i4")
    if len(faces):
        faces["f0"], faces["f1"] = 3, cloud.faces
        header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
    with atomic_write(path) as stream:
        stream.write("\n".join([*header, "end_header\n"]).encode())
        stream.write(rows.view(np.uint8).data)
        stream.write(faces.tobytes())


def _stored_type(values: Shaped[np.ndarray, " points"]) -> np.dtype:
    if values.dtype.name in _TYPE_NAMES:
        return values.dtype
    if values.dtype.kind == "b":
        return np.dtype("u1")
    fits = values.dtype.kind in "iu" and np.array_equal(values, values.astype(np.int32))
    return np.dtype("i4" if fits else "f8")


def _read_header(stream: BinaryIO) -> tuple[bool, list[_Element], int]:
    """Whether the body is ASCII, its elements, and the number of header lines."""
    if stream.readline(16).decode("utf-8-sig", "replace").strip().lower() != "ply":
        raise InputError("it is not a PLY file: its first line is not 'ply'")
    encoding, line_number = "", 1
    elements: list[_Element] = []
    while stream.tell() < _MAX_HEADER_BYTES:
        line = stream.readline(_MAX_HEADER_BYTES).decode("utf-8", "replace")
        if not line.endswith("\n"):
            break
        line_number += 1
        match line.split():
            case ["comment", "phenojax", "format", version]:
                _check_version(version)
            case [] | ["comment" | "obj_info", *_]:
                pass
            case ["format", name, _] if name in _BYTE_ORDERS:
                encoding = name
            case ["element", name, count] if (
                encoding and is_count(ungrouped(count)) and name not in [e.name for e in elements]
            ):
                elements.append(_Element(name, int(ungrouped(count))))
            case ["property", kind, name] if elements and kind in _TYPES:
                dtype = _TYPES[kind].newbyteorder(_BYTE_ORDERS[encoding])
                elements[-1].properties.append(_Property(name, dtype, None))
            case ["property", "list", length, kind, name] if (
                elements and {length, kind} <= _TYPES.keys() and _TYPES[length].kind in "iu"
            ):
                types = (_TYPES[key].newbyteorder(_BYTE_ORDERS[encoding]) for key in (kind, length))
                elements[-1].properties.append(_Property(name, *types))
            case ["end_header"]:
                return encoding == "ascii", elements, line_number
            case _:
                raise InputError(
                    f"line {line_number} of its PLY header is not valid: {line.strip()[:60]!r}"
                )
    raise InputError("the file is truncated or damaged: its PLY header has no end")


def _check_version(version: str) -> None:
    if not is_count(version) or int(version) > FORMAT_VERSION:
        raise InputError(
            f"it is a labelled cloud of format {version[:20]}, from a newer phenojax. "
            f"This one reads format {FORMAT_VERSION}. Upgrade phenojax"
        )


def _read_ascii(
    lines: Iterator[str], elements: list[_Element], header_lines: int
) -> tuple[dict[str, _Content], bool]:
    """Each element's content, and whether anything follows the last."""
    contents = {}
    lines = (line for line in lines if not line.isspace())
    first_line = header_lines + 1
    for element in elements:
        own_lines = islice(lines, min(element.count, 2**62))
        if element.name == "vertex" and not any(p.length_dtype for p in element.properties):
            types = [(p.name, p.dtype) for p in element.properties]
            columns = read_declared_rows(own_lines, types, element.count, first_line)
            contents[element.name] = (columns, _NOTHING, _NOTHING)
        else:
            contents[element.name] = _gather(
                element, _ascii_records(own_lines, element, first_line)
            )
        first_line += element.count
    return contents, bool(next(lines, "").strip("\0\x1a"))


def _ascii_records(lines: Iterator[str], element: _Element, first_line: int) -> Iterator[list]:
    parser = NumberParser()
    for line_number, line in enumerate(lines, first_line):
        try:
            numbers, at = parser.numbers(line.split()), 0
        except InputError as error:
            raise InputError(f"line {line_number}: {error}") from None
        record: list = []
        for item in element.properties:
            if at >= len(numbers):
                return
            if item.length_dtype is None:
                record.append(numbers[at])
                at += 1
            elif not numbers[at].is_integer():
                raise InputError(f"line {line_number}: {numbers[at]} is not the length of a list")
            else:
                end = at + 1 + abs(int(numbers[at]))
                record.append(numbers[at + 1 : end])
                at = end
        if at > len(numbers):
            return
        yield record


def _read_binary(body: bytes, elements: list[_Element]) -> tuple[dict[str, _Content], bool]:
    """Each element's content, and whether anything but padding follows the last."""
    contents, at = {}, 0
    for element in elements:
        # Even with empty lists the records need this much, which bounds all work by file size.
        least = sum((p.length_dtype or p.dtype).itemsize for p in element.properties)
        if element.count * least > len(body) - at:
            raise element.cut_short((len(body) - at) // least)
        contents[element.name], at = _uniform_element(body, at, element) or _ragged_element(
            body, at, element
        )
    return contents, bool(body[at:].strip(b"\0\r\n "))


def _uniform_element(body: bytes, at: int, element: _Element) -> tuple[_Content, int] | None:
    """Reads all records in one step, if each list is as long as in the first record."""
    first, end = _binary_record(body, at, element)
    if first is None:
        raise element.cut_short(0)
    layout: list[tuple] = []
    lengths = {}
    for index, (item, value) in enumerate(zip(element.properties, first, strict=True)):
        if item.length_dtype is None:
            layout.append((f"{index}", item.dtype))
        else:
            lengths[f"length{index}"] = len(value)
            layout += [
                (f"length{index}", item.length_dtype),
                (f"{index}", item.dtype, (len(value),)),
            ]
    found = min(element.count, (len(body) - at) // (end - at))
    rows = np.frombuffer(body, layout, found, at)
    if any((rows[name] != length).any() for name, length in lengths.items()):
        return None
    if found < element.count:
        if element.count - found < 2**16:  # the last few may just be shorter
            return None
        raise element.cut_short(found)
    scalars, corners, sizes = [], _NOTHING, _NOTHING
    for index, item in enumerate(element.properties):
        values = rows[f"{index}"]
        if item.length_dtype is None:
            scalars.append(values)
        elif item.name in _CORNER_NAMES:
            corners, sizes = values.reshape(-1), np.full(found, values.shape[1])
    return (named_columns(_scalar_names(element), scalars), corners, sizes), at + rows.nbytes


def _ragged_element(body: bytes, at: int, element: _Element) -> tuple[_Content, int]:
    def records() -> Iterator[list]:
        nonlocal at
        for _ in range(element.count):
            record, at = _binary_record(body, at, element)
            if record is None:
                return
            yield record

    return _gather(element, records()), at


def _binary_record(body: bytes, at: int, element: _Element) -> tuple[list | None, int]:
    """One record's values, or None if the file ends within it, and where the next starts."""

    def take(dtype: np.dtype, count: int) -> tuple:
        nonlocal at
        code = (
            {"l": "q", "L": "Q"}.get(dtype.char, dtype.char) if dtype.itemsize == 8 else dtype.char
        )
        values = struct.unpack_from(f"{dtype.str[0].replace('|', '=')}{count}{code}", body, at)
        at += count * dtype.itemsize
        return values

    try:
        return [
            take(p.dtype, take(p.length_dtype, 1)[0]) if p.length_dtype else take(p.dtype, 1)[0]
            for p in element.properties
        ], at
    except struct.error:
        return None, at


def _gather(element: _Element, records: Iterator[list]) -> _Content:
    """Collects records that had to be parsed one at a time."""
    scalars: list[float] = []
    corners: list[float] = []
    sizes, found = [], 0
    for record in records:
        found += 1
        for item, value in zip(element.properties, record, strict=True):
            if item.length_dtype is None:
                scalars.append(value)
            elif item.name in _CORNER_NAMES:
                corners += value
                sizes.append(len(value))
    if found < element.count:
        raise element.cut_short(found)
    names = _scalar_names(element)
    columns = named_columns(names, np.array(scalars, float).reshape(found, len(names)).T)
    return columns, np.array(corners), np.array(sizes, np.int64)


def _scalar_names(element: _Element) -> list[str]:
    return [item.name for item in element.properties if item.length_dtype is None]
