"""The rows and columns of the results' tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from phenojax import io
from phenojax.traits import ORGAN_COLUMNS, PLANT_COLUMNS, SERIES_COLUMNS
from phenojax.traits.series import measure_series

Row = dict[str, Any]

_STATUS_COLUMNS = ("cloud", "status", "flags", "message", "scale_source")
_ORGAN_KEYS = ("file", "instance", "organ", "x", "y", "z")
_APPLIED_COLUMNS = (*io.LAYOUT_COLUMNS, *io.SCALE_COLUMNS, "crop_box")  # spent on the clouds


@dataclass(frozen=True)
class ScanResult:
    """`scan` holds the up direction and the scale that were used."""

    scan: io.Scan
    cloud: Path | None = None  # None if the scan failed
    message: str = ""
    flags: Sequence[str] = ()
    traits: Row = field(default_factory=dict)
    organs: Sequence[Row] = ()


@dataclass(frozen=True)
class Results:
    """The rows of `plants.csv`, `organs.csv` and `series.csv`. An empty cell has no key."""

    folder: Path
    plants: list[Row]
    organs: list[Row]
    series: list[Row]

    @property
    def failed(self) -> list[Row]:
        return [row for row in self.plants if row["status"] == "failed"]


def tabulate(folder: Path, scans: Sequence[ScanResult]) -> tuple[Results, list[list[str]]]:
    """The three tables, and the columns of each."""
    given = _sheet_columns(scans)
    ours = (*_STATUS_COLUMNS, *PLANT_COLUMNS)
    renamed = {name: _apart_from(name, ours, given) for name in given}
    plants = [
        {"file": result.scan.file}
        | {renamed[name]: cell for name, cell in result.scan.cells.items()}
        | {
            "cloud": result.cloud.relative_to(folder).as_posix() if result.cloud else "",
            "status": "ok" if result.cloud else "failed",
            "flags": ";".join(dict.fromkeys(result.flags)),
            "message": result.message,
            "scale_source": result.scan.scale_source,
        }
        | result.traits
        for result in scans
    ]
    organs = [{"file": each.scan.file} | _joined(row) for each in scans for row in each.organs]
    dated = (
        row | {"plant": result.scan.plant, "date": result.scan.date}
        for row, result in zip(plants, scans, strict=True)
    )
    series = [_joined(row) for row in measure_series(dated)]
    columns = [
        ["file", *renamed.values(), *ours],
        _unique([*_ORGAN_KEYS, *ORGAN_COLUMNS, "flags"]),
        _unique(["plant", *SERIES_COLUMNS, "flags"]),
    ]
    return Results(folder, plants, organs, series), columns


def cloud_sheet(scans: Sequence[ScanResult]) -> tuple[list[str], list[Row]]:
    """The sample sheet that makes `clouds/` a labelled folder, with scale and up recorded."""
    rows = []
    for result in scans:
        scan = result.scan
        if result.cloud and scan.up:
            row = {name: cell for name, cell in scan.cells.items() if name not in _APPLIED_COLUMNS}
            row |= {"file": result.cloud.name, "up": _spelt(scan.up)}
            units = [unit for unit, mm in io.MM_PER_UNIT.items() if mm == scan.mm_per_unit]
            if units and scan.scale_source == "unit":
                row["unit"] = units[0]
            elif scan.mm_per_unit:
                row["scale"] = f"{scan.mm_per_unit:.12e}"  # cannot be read as having thousands
            rows.append(row)
    kept = [name for name in _sheet_columns(scans) if name not in _APPLIED_COLUMNS]
    return _unique(["file", *kept, "unit", "scale", "up"]), rows


def _spelt(up: tuple[float, float, float]) -> str:
    axes = [sign + axis for axis in "xyz" for sign in ("", "-") if io.parse_up(sign + axis) == up]
    return axes[0] if axes else " ".join(map(repr, up))


def _apart_from(name: str, ours: Sequence[str], given: Sequence[str]) -> str:
    """A sheet's own `status` or `leaf_count` must not pass for a result."""
    if name.lower() not in ours:
        return name
    name = f"sheet_{name}"
    while name in given:
        name = f"sheet_{name}"
    return name


def _sheet_columns(scans: Sequence[ScanResult]) -> list[str]:
    return _unique(name for result in scans for name in result.scan.cells)


def _joined(row: Row) -> Row:
    return row | {"flags": ";".join(row.get("flags", ()))}


def _unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
