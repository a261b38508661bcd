"""The sample sheet: one row for each scan, with what the file itself cannot say."""

import datetime
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from phenojax.errors import InputError
from phenojax.io.classes import ClassTable
from phenojax.io.frame_options import Box, Vector, parse_box, parse_point, parse_unit, parse_up
from phenojax.io.layouts import LAYOUT_COLUMNS, Layout, parse_class_map, parse_columns
from phenojax.io.number_rows import MISSING_VALUES
from phenojax.io.tables import Table, read_table

SCALE_COLUMNS = ("unit", "scale", "point_a", "point_b", "distance_mm", "pot_diameter_mm")
_KNOWN_COLUMNS = (
    "plant",
    "date",
    "up",
    "split",
    "period",
    "base_offset_mm",
    "crop_box",
    "reviewed",
)
_SPLITS = {"train": "train", "val": "val", "test": "test"}
_SPLITS |= {"training": "train", "validation": "val", "valid": "val", "testing": "test"}
_PERIODS = {f"{period}{tail}": period for period in range(1, 5) for tail in ("", ".0", ",0")}
_SCALES_AGREE = 0.01

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Scan:
    """One input and its settings. If `problem` is set, the scan cannot be used."""

    path: Path
    file: str
    cells: dict[str, str] = field(default_factory=dict)
    plant: str | None = None
    date: datetime.date | None = None
    up: Vector | None = None
    mm_per_unit: float | None = None
    scale_source: str = ""  # "unit", "scale" or "points"
    split: str | None = None
    period: int | None = None
    classes: ClassTable | None = None
    problem: str | None = None
    auto_up: bool = False  # the cell says `auto`, which wins over an option as any cell does
    pot_diameter_mm: float | None = None
    base_offset_mm: float | None = None
    crop_box: Box | None = None
    layout: Layout = field(default_factory=Layout)
    duplicate_of: str | None = None  # the `file` of an earlier scan with the same bytes


def read_sheet(path: Path) -> list[Scan]:
    """A scan for each row. A bad cell or a missing file becomes that row's `problem`."""
    table = read_table(path, ("file",), (*_KNOWN_COLUMNS, *SCALE_COLUMNS, *LAYOUT_COLUMNS))
    if not table.rows:
        raise InputError(f"{path}: it lists no scans")
    return [_read_row(table, row) for row in range(len(table.rows))]


def _read_row(table: Table, row: int) -> Scan:
    cells = dict(table.rows[row])
    file = cells.pop("file")
    path = table.path.parent / file.replace("\\", "/")  # sheets travel between systems
    scan = Scan(path, file, cells, plant=cells.get("plant") or None)

    def parsed(column: str, parse: Callable[[str], _Value]) -> _Value | None:
        with table.cell(row, column) as text:
            return None if text.lower() in MISSING_VALUES else parse(text)

    try:
        # First, so that a row that fails later still shows its split and date.
        scan = replace(scan, split=parsed("split", lambda text: _one_of(text, _SPLITS)))
        if date := table.date(row):
            scan = replace(scan, date=date, cells=cells | {"date": date.isoformat()})
        with table.cell(row, "file"):
            if not file:
                raise InputError("the cell is empty. Name the scan, or delete the row")
            if not path.exists():
                raise InputError(f"{file!r} does not exist. Paths start at the sheet's folder")
        auto_up = cells.get("up", "").lower() == "auto"
        scales = {
            "unit": parsed("unit", parse_unit),
            "scale": _positive(table, row, "scale"),
            "points": _scale_from_points(
                table, row, parsed("point_a", parse_point), parsed("point_b", parse_point)
            ),
        }
        scale_source = _scale_source(table, row, scales)
        return replace(
            scan,
            up=None if auto_up else parsed("up", parse_up),
            auto_up=auto_up,
            mm_per_unit=scales.get(scale_source),
            scale_source=scale_source,
            period=parsed("period", lambda text: _one_of(text, _PERIODS)),
            pot_diameter_mm=_positive(table, row, "pot_diameter_mm"),
            base_offset_mm=table.number(row, "base_offset_mm"),
            crop_box=parsed("crop_box", parse_box),
            layout=Layout(
                parsed("columns", parse_columns),
                parsed("class_field", str),
                parsed("instance_field", str),
                parsed("class_names", parse_class_map),
                parsed("first_instance", lambda text: _one_of(text, {"0": 0, "1": 1})),
            ),
        )
    except InputError as error:
        return replace(scan, problem=str(error))


def _one_of(text: str, choices: dict[str, _Value]) -> _Value:
    if text.lower() not in choices:
        names = ", ".join(dict.fromkeys(map(str, choices.values())))
        raise InputError(f"{text!r} is not allowed. Use one of {names}, or leave the cell empty")
    return choices[text.lower()]


def _positive(table: Table, row: int, column: str) -> float | None:
    number = table.number(row, column)
    with table.cell(row, column) as text:
        if number is not None and number <= 0:
            raise InputError(f"{text!r} must be above 0. Leave the cell empty if it is unknown")
    return number


def _scale_from_points(
    table: Table, row: int, first: Vector | None, second: Vector | None
) -> float | None:
    if first is None and second is None:
        return None
    distance_mm = _positive(table, row, "distance_mm")
    with table.cell(row, "point_a"):
        if first is None or second is None or distance_mm is None or first == second:
            raise InputError(
                "a scale needs two different points, point_a and point_b, and distance_mm"
            )
    return distance_mm / math.dist(first, second)


def _scale_source(table: Table, row: int, scales: dict[str, float | None]) -> str:
    given = {source: scale for source, scale in scales.items() if scale is not None}
    with table.cell(row, "scale"):
        if given and max(given.values()) > min(given.values()) * (1 + _SCALES_AGREE):
            claims = " and ".join(f"{scale:g} from {source}" for source, scale in given.items())
            raise InputError(f"the mm per unit disagree: {claims}. Fill in only one")
    return next(iter(given), "")
