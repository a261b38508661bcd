"""What a results folder remembers of each scan. The tables are made anew from these."""

from __future__ import annotations

import datetime
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from phenojax import io
from phenojax.errors import InputError
from phenojax.io.stamps import Stamp

FORMAT_VERSION = 1
Row = dict[str, Any]

_SCAN_FIELDS = (
    "file",
    "cells",
    "plant",
    "mm_per_unit",
    "scale_source",
    "period",
    "base_offset_mm",
    "pot_diameter_mm",
)


@dataclass(frozen=True)
class Record:
    scan: io.Scan  # with the up direction and the scale that were used
    made_by: Row  # the command, version, model and methods
    class_table: io.ClassTable
    added_classes: io.ClassTable = field(default_factory=dict)  # by the user, in its cloud
    signature: str = ""  # of all the settings that its result depends on
    source: Stamp | None = None  # the input
    cloud: Stamp | None = None  # the labelled cloud that was measured
    written: Sequence[str] = ()  # digests of clouds that we wrote; any other is the user's
    failure: str = ""
    flags: Sequence[str] = ()
    traits: Row = field(default_factory=dict)
    internodes_mm: Sequence[float] = ()


def write_record(path: Path, record: Record, organs: Sequence[Row]) -> None:
    """Two lines of JSON, so that the record can be read without its organs."""
    scan = record.scan
    entries = {each.name: getattr(record, each.name) for each in fields(record)}
    entries["scan"] = {name: getattr(scan, name) for name in _SCAN_FIELDS}
    entries["scan"] |= {"up": scan.up, "date": scan.date and scan.date.isoformat()}
    lines = (entries | {"format_version": FORMAT_VERSION}, organs)
    with io.atomic_write(path) as stream:
        stream.write("\n".join(json.dumps(line, default=_plain) for line in lines).encode())


def read_record(path: Path) -> Record | None:
    if not path.exists():
        return None
    entries = _line(path, 0)
    if entries.pop("format_version") > FORMAT_VERSION:
        raise InputError(f"{path}: it was written by a newer phenojax")
    scan = entries["scan"]
    scan["date"] = scan["date"] and datetime.date.fromisoformat(scan["date"])
    scan["up"] = scan["up"] and tuple(scan["up"])
    entries["scan"] = io.Scan(Path(scan["file"]), **scan)
    for key in ("class_table", "added_classes"):
        entries[key] = {int(id_): tuple(names) for id_, names in entries[key].items()}
    entries |= {key: entries[key] and Stamp(*entries[key]) for key in ("source", "cloud")}
    return Record(**entries)


def read_organs(path: Path) -> list[Row]:
    return _line(path, 1)


def _line(path: Path, number: int) -> Any:
    try:
        return json.loads(path.read_bytes().split(b"\n")[number])
    except (ValueError, IndexError) as error:
        raise InputError(
            f"{path}: it is damaged. Delete it, and move its cloud out of clouds/, to do that "
            "scan again"
        ) from error


def _plain(number: Any) -> Any:
    return number.item()
