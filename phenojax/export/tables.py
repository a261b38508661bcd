"""The rows and columns of the results' tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from phenojax.export.verdicts import flags_of, verdict
from phenojax.season.series import measure_series
from phenojax.store import PlantRow, Row
from phenojax.structure.graph import PlantGraph
from phenojax.traits import ORGAN_COLUMNS, PLANT_COLUMNS, SERIES_COLUMNS

_STATUS_COLUMNS = (
    "plant_in_scan",
    "cloud",
    "status",
    "verdict",
    "flags",
    "message",
    "scale_source",
)
_KEYS = ("file", "plant", "date", "plant_in_scan")  # of a plant, in the tables of its parts
_ORGAN_PLACE = ("instance", "organ", "x", "y", "z")


@dataclass(frozen=True)
class Results:
    """The rows of `plants.csv`, `organs.csv` and `series.csv`. An empty cell has no key."""

    folder: Path
    plants: list[Row]
    organs: Iterable[Row]  # read from the folder on each pass, as a season has millions
    series: list[Row]
    graphs: Iterable[PlantGraph | None] = ()  # one for each of `plants`, read like `organs`

    @property
    def failed(self) -> list[Row]:
        """Rows without a result, and those whose earlier result stands since a new one failed."""
        return [
            row
            for row in self.plants
            if row["status"] == "failed" or "update_failed" in flags_of(row)
        ]


@dataclass(frozen=True)
class _StoredOrgans:
    rows: Sequence[PlantRow]

    def __iter__(self) -> Iterator[Row]:
        for row in self.rows:
            keys = _keys(row)
            yield from (keys | _joined(_filled(organ)) for organ in row.organs())


@dataclass(frozen=True)
class _StoredGraphs:
    rows: Sequence[PlantRow]

    def __iter__(self) -> Iterator[PlantGraph | None]:
        return (row.graph() for row in self.rows)


def tabulate(folder: Path, rows: Sequence[PlantRow]) -> tuple[Results, list[list[str]]]:
    """The three tables, and the columns of each."""
    renamed = sheet_columns(rows)
    plants = [_plant(row, renamed) for row in rows]
    dated = (
        cells | {"plant": row.plant.name, "date": row.plant.date}
        for cells, row in zip(plants, rows, strict=True)
    )
    series = [_joined(row) for row in measure_series(dated)]
    columns = [
        ["file", *renamed.values(), *_STATUS_COLUMNS, *PLANT_COLUMNS],
        unique([*_KEYS, *_ORGAN_PLACE, *ORGAN_COLUMNS, "flags", "cloud"]),
        unique(["plant", *SERIES_COLUMNS, "flags"]),
    ]
    organs = _StoredOrgans([row for row in rows if row.plant.result])
    return Results(folder, plants, organs, series, _StoredGraphs(rows)), columns


def internode_table(rows: Iterable[PlantRow]) -> tuple[list[str], Iterable[Row]]:
    internodes = (
        _keys(row) | {"internode": number, "length_mm": length}
        for row in rows
        if row.plant.result
        for number, length in enumerate(row.plant.result.internodes_mm, start=1)
    )
    return [*_KEYS, "internode", "length_mm", "cloud"], internodes


def sheet_columns(rows: Iterable[PlantRow]) -> Mapping[str, str]:
    """Each one's name in `plants.csv`: a sheet's own `leaf_count` must not pass for a result."""
    given = unique(name for row in rows for name in row.plant.cells)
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


def _plant(row: PlantRow, renamed: Mapping[str, str]) -> Row:
    plant, result = row.plant, row.plant.result
    cells = {renamed[column]: cell for column, cell in plant.cells.items()}
    if "plant" in cells:
        cells["plant"] = plant.name or ""  # NA names no plant
    failure = f"{plant.failure}. The earlier result stands" if plant.failure and result else ""
    messages = [failure or plant.failure, *(notice.text for notice in row.notices)]
    status: Row = {
        "plant_in_scan": row.number,
        "cloud": _cloud(row),
        "status": "ok" if result else "failed",
        "flags": ";".join(row.flags),
        "message": " | ".join(filter(None, messages)),
        "scale_source": (result or plant.settings).scale_source,
    }
    traits = _filled(result.traits) if result else {}
    return {"file": plant.file} | cells | status | {"verdict": verdict(status)} | traits


def _keys(row: PlantRow) -> Row:
    plant = row.plant
    named = {"plant": plant.name, "date": plant.date and plant.date.isoformat()}
    return {"file": plant.file, **_filled(named), "plant_in_scan": row.number, "cloud": _cloud(row)}


def _cloud(row: PlantRow) -> str:
    return f"clouds/{row.plant.cloud}.ply" if row.has_cloud else ""


def _filled(row: Row) -> Row:
    return {column: cell for column, cell in row.items() if cell is not None and cell == cell}


def _joined(row: Row) -> Row:
    return row | {"flags": ";".join(row.get("flags", ()))}
