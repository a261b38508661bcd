"""The rows and columns of the results' tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phenojax.results.folder import ResultsFolder
from phenojax.results.records import Record, read_organs
from phenojax.traits import ORGAN_COLUMNS, PLANT_COLUMNS, SERIES_COLUMNS
from phenojax.traits.series import measure_series

Row = dict[str, Any]

_STATUS_COLUMNS = ("cloud", "status", "flags", "message", "scale_source")
_ORGAN_KEYS = ("file", "instance", "organ", "x", "y", "z")


@dataclass(frozen=True)
class Results:
    """The rows of `plants.csv`, `organs.csv` and `series.csv`. An empty cell has no key."""

    folder: Path
    plants: list[Row]
    organs: Iterable[Row]  # read from the folder on each pass, as a season has millions
    series: list[Row]

    @property
    def failed(self) -> list[Row]:
        return [row for row in self.plants if row["status"] == "failed"]


@dataclass(frozen=True)
class _StoredOrgans:
    scans: Sequence[tuple[Path, Row]]

    def __iter__(self) -> Iterator[Row]:
        for path, keys in self.scans:
            yield from (keys | _joined(row) for row in read_organs(path))


def tabulate(folder: ResultsFolder, made_by: Row) -> tuple[Results, list[list[str]]]:
    """The three tables, and the columns of each."""
    records = {name: record for name, record in folder.records.items() if record}
    renamed = sheet_columns(records.values())
    plants, organs = [], []
    first_with: dict[tuple[str, str], str] = {}
    for name, record in records.items():
        scan, flags = record.scan, list(record.flags)
        if record.source and not record.failure:
            if first_with.setdefault((record.source.digest, folder.crop_boxes[name]), name) != name:
                flags.append("duplicate_scan")
            if name in folder.scans and not folder.scans[name].path.exists():
                flags.append("scan_missing")
        if record.made_by != made_by and not record.failure:
            flags.append("earlier_settings")
        cloud = "" if record.failure else f"clouds/{name}.ply"
        status = {
            "cloud": cloud,
            "status": "failed" if record.failure else "ok",
            "flags": ";".join(dict.fromkeys(flags)),
            "message": record.failure,
            "scale_source": scan.scale_source,
        }
        cells = {renamed[column]: cell for column, cell in scan.cells.items()}
        plants.append({"file": scan.file} | cells | status | record.traits)
        organs.append((folder.record_file(name).resolve(), {"file": scan.file, "cloud": cloud}))
    dated = (
        row | {"plant": record.scan.plant, "date": record.scan.date}
        for row, record in zip(plants, records.values(), strict=True)
    )
    series = [_joined(row) for row in measure_series(dated)]
    columns = [
        ["file", *renamed.values(), *_STATUS_COLUMNS, *PLANT_COLUMNS],
        unique([*_ORGAN_KEYS, *ORGAN_COLUMNS, "flags", "cloud"]),
        unique(["plant", *SERIES_COLUMNS, "flags"]),
    ]
    return Results(folder.path, plants, _StoredOrgans(organs), series), columns


def internode_table(folder: ResultsFolder) -> tuple[list[str], Iterable[Row]]:
    rows = (
        {
            "file": record.scan.file,
            "internode": number,
            "length_mm": length,
            "cloud": f"clouds/{name}.ply",
        }
        for name, record in folder.records.items()
        if record
        for number, length in enumerate(record.internodes_mm, start=1)
    )
    return ["file", "internode", "length_mm", "cloud"], rows


def sheet_columns(records: Iterable[Record]) -> Mapping[str, str]:
    """Each one's name in `plants.csv`: a sheet's own `leaf_count` must not pass for a result."""
    given = unique(name for record in records for name in record.scan.cells)
    renamed = {}
    for column in given:
        name = column
        while name.lower() in (*_STATUS_COLUMNS, *PLANT_COLUMNS) or (
            name != column and name in given
        ):
            name = f"sheet_{name}"
        renamed[column] = name
    return renamed


def unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _joined(row: Row) -> Row:
    return row | {"flags": ";".join(row.get("flags", ()))}
