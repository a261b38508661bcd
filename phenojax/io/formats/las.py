"""LAS and LAZ, through laspy."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from phenojax.core.errors import InputError
from phenojax.io.files import as_damage
from phenojax.io.formats.records import Columns, Records, check_count, cut_short

_CHUNK_POINTS = 1_000_000  # memory then follows what the file holds, not what it claims
_RECORD_HEADER_BYTES = 54


def read_las(path: Path) -> Records:
    import laspy

    size = path.stat().st_size
    with path.open("rb") as stream, as_damage(struct.error):
        signature, points_start, header_records = struct.unpack("<4s92xII", stream.read(104))
    # laspy takes both numbers on trust, and loops or allocates accordingly.
    if signature != b"LASF" or not header_records * _RECORD_HEADER_BYTES <= points_start <= size:
        raise InputError("the file is truncated or not a LAS file: its header is not valid")

    with as_damage(Exception):  # laspy lets through whatever its parsing runs into
        reader = laspy.open(path, laz_backend=laspy.LazBackend.Lazrs, read_evlrs=False)
    with reader:
        header = reader.header
        check_count(header.point_count)
        if not header.point_count:
            raise InputError("it holds no points")
        room = (size - points_start) // header.point_format.size
        if header.are_points_compressed:
            _check_chunk_table(path, points_start, size)
        elif room < header.point_count:
            raise cut_short(header.point_count, room)
        extra = list(header.point_format.extra_dimension_names)
        standard = [n for n in header.point_format.standard_dimension_names if n not in "XYZ"]
        names, no_data = ("x", "y", "z", *standard, *extra), _no_data_values(header)
        chunks = [_chunk_columns(chunk, names, no_data) for chunk in _chunks(reader)]
    if not any(len(chunk["x"]) for chunk in chunks):
        raise InputError("all its points are marked as withheld, which means deleted")
    columns: Columns = {}
    for name in list(chunks[0]):
        values = np.concatenate([chunk.pop(name) for chunk in chunks])
        if values.ndim > 1:
            columns |= {f"{name}_{index}": column for index, column in enumerate(values.T)}
        # A LAS record has a dozen fields whether or not the scanner filled them.
        elif name not in standard or name in ("red", "green", "blue") or values.any():
            columns[name] = values
    return Records(columns)


def _chunks(reader: Any) -> Iterator[Any]:
    with as_damage(Exception):
        yield from reader.chunk_iterator(_CHUNK_POINTS)


def _no_data_values(header: Any) -> dict[str, np.ndarray]:
    """What stands for "no value" in each extra dimension that says so."""
    return {
        dimension.format_name(): dimension.no_data
        for record in header.vlrs.get("ExtraBytesVlr")
        for dimension in record.extra_bytes_structs
        # Bytes of no type keep their count where the others keep their options.
        if dimension.data_type and dimension.no_data is not None
    }


def _chunk_columns(chunk: Any, names: tuple[str, ...], no_data: dict[str, np.ndarray]) -> Columns:
    """Without withheld points, which the standard counts as deleted; NaN where there is no data."""
    columns = {name: np.array(chunk[name]) for name in names}
    for name in no_data.keys() & columns.keys():
        # The stored number is compared, before any scale and offset.
        if (missing := chunk.array[name] == no_data[name]).any():
            columns[name] = np.where(missing, np.nan, columns[name])
    kept = columns["withheld"] == 0
    return columns if kept.all() else {name: values[kept] for name, values in columns.items()}


def _check_chunk_table(path: Path, points_start: int, size: int) -> None:
    """The decoder sets aside memory for each listed chunk, and aborts the process if it cannot."""
    with path.open("rb") as stream, as_damage(struct.error):
        stream.seek(points_start)
        (table_start,) = struct.unpack("<q", stream.read(8))
        if table_start == -1:  # written to a stream, so the position comes last
            stream.seek(size - 8)
            (table_start,) = struct.unpack("<q", stream.read(8))
        if points_start <= table_start <= size - 8:
            stream.seek(table_start)
            if struct.unpack("<4xI", stream.read(8))[0] <= size:
                return
    raise InputError("the file is truncated or damaged: its compressed points have no valid index")
