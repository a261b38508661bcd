"""The sample sheet: one row for each scan, with what the file itself cannot say."""

import datetime
import logging
import math
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from phenojax.core.classes import ClassTable
from phenojax.core.cloud import Box, Vector
from phenojax.core.errors import InputError
from phenojax.io.files import FileFinder, valid_text
from phenojax.io.formats.layouts import LAYOUT_COLUMNS, Layout, parse_class_map, parse_columns
from phenojax.io.sheets.cells import in_ascii, is_blank, names_nothing, split_cell, split_name
from phenojax.io.sheets.frame_options import (
    parse_box,
    parse_point,
    parse_unit,
    parse_up,
)
from phenojax.io.sheets.grids import NOT_CALCULATED, column_key
from phenojax.io.sheets.tables import FILE_COLUMNS, NO_RESULT, Table, read_table, with_file_column

SCALE_COLUMNS = ("unit", "scale", "point_a", "point_b", "distance_mm", "pot_diameter_mm")
LABEL_COLUMNS = ("class_field", "instance_field", "class_names", "first_instance")
SHEET_COLUMNS = (
    "plant",
    "date",
    "up",
    "split",
    "period",
    "base_offset_mm",
    "crop_box",
    "reviewed",
    *SCALE_COLUMNS,
    *LAYOUT_COLUMNS,
)
_SPLITS = {"train": "train", "val": "val", "test": "test"}
_SPLITS |= {"training": "train", "validation": "val", "valid": "val", "testing": "test"}
_SCALES_AGREE = 0.01

_log = logging.getLogger(__name__)

_SURE_SPELLINGS = {
    "unit": "units length_unit length_units scan_unit scan_units file_unit file_units "
    "cloud_unit cloud_units coordinate_unit coordinate_units",
    "up": "up_axis axis_up up_direction up_dir up_vector upward upwards vertical_axis",
    "scale": "mm_per_unit scale_mm_per_unit scale_mm_unit",
    "crop_box": "crop crop_boxes cropping_box crop_bounds",
    "point_a": "point_1",
    "point_b": "point_2",
}
_DOUBTFUL_SPELLINGS = {
    "unit": "unit_of_measure uom",
    "up": "axis vertical orientation",
    "scale": "scale_factor scaling scaling_factor scale_mm scale_cm scale_m",
    "crop_box": "box bbox bounds bounding_box",
    "plant": "plant_id plant_name plant_no plant_number",
    "date": "dates scan_date date_scanned capture_date",
    "period": "growth_period",
    "base_offset_mm": "offset offset_mm stem_offset stem_offset_mm",
    "pot_diameter_mm": "pot_diam pot_dia pot_diam_mm pot_dia_mm rim_diameter rim_diameter_mm",
}
_LENGTH_COLUMNS = ("base_offset_mm", "pot_diameter_mm", "distance_mm")


@dataclass(frozen=True)
class Scan:
    """One input and its settings. It cannot be read if `problem` or `missing` is set."""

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
    problem: str | None = None  # what is wrong with its cells; the good ones are still read
    auto_up: bool = False  # the cell says `auto`, which wins over an option as any cell does
    pot_diameter_mm: float | None = None
    base_offset_mm: float | None = None
    crop_box: Box | None = None
    layout: Layout = field(default_factory=Layout)
    missing: str | None = None  # the message, if its file does not exist


def read_sheet(path: Path, unused: Collection[str], finder: FileFinder) -> list[Scan]:
    """A scan for each row. The `unused` columns pass through as text, whatever they hold."""
    table = with_file_column(read_table(path, known=("file", *SHEET_COLUMNS), one_of=FILE_COLUMNS))
    table = _with_our_names(table, [name for name in SHEET_COLUMNS if name not in unused])
    if not table.rows:
        raise InputError(f"{path}: it lists no scans")
    # Sheets travel between systems.
    paths = [path.parent / cells["file"].replace("\\", "/") for cells in table.rows]
    named, scans = set(paths), []
    for row, given in enumerate(paths):
        found = finder.find(given)
        if found and found in named and str(found) != str(given):
            found = None  # A.ply has its own row, so it does not stand in for a lost a.ply
        scans.append(_scan_of(_Row(table, row, unused), found or given, exists=bool(found)))
    return scans


@dataclass
class _Row:
    """Reads a row cell by cell. A bad cell counts as empty, and adds to `problems`."""

    table: Table
    index: int
    unused: Collection[str]
    problems: list[str] = field(default_factory=list)

    def text(self, column: str) -> str:
        text = "" if column in self.unused else self.table.rows[self.index].get(column, "")
        if text == NOT_CALCULATED:
            self.refuse(column, NO_RESULT)
        return "" if is_blank(text) or text == NOT_CALCULATED else text

    def refuse(self, column: str, cause: object) -> None:
        self.problems.append(f"{self.table.place(self.index, column)}: {cause}")

    def parsed[Value](self, column: str, parse: Callable[[str], Value]) -> Value | None:
        try:
            return parse(text) if (text := self.text(column)) else None
        except InputError as error:
            self.refuse(column, error)
            return None

    def value[Value](self, column: str, read: Callable[[int, str], Value]) -> Value | None:
        """By one of the table's own readers, which settle a cell by the rest of its column."""
        try:
            return read(self.index, column) if self.text(column) else None
        except InputError as error:
            self.problems.append(str(error))
            return None

    def positive(self, column: str) -> float | None:
        number = self.value(column, self.table.number)
        if number is not None and number <= 0:
            text = self.text(column)
            self.refuse(column, f"{text!r} must be above 0. Leave the cell empty if it is unknown")
            return None
        return number


def _scan_of(row: _Row, path: Path, exists: bool) -> Scan:
    cells = dict(row.table.rows[row.index])
    file = cells.pop("file")
    missing = (
        f"{row.table.place(row.index, 'file')}: {file!r} does not exist. "
        "Paths start at the sheet's folder"
    )
    if file in ("", NOT_CALCULATED):
        empty = "the cell is empty. Name the scan, or delete the row"
        row.refuse("file", NO_RESULT if file else empty)
    for column, text in cells.items():  # so that 25 cm never shows as 25 under a name in mm
        if column in _LENGTH_COLUMNS and _is_in_other_unit(row.table, column, text):
            with suppress(InputError):
                cells[column] = f"{row.table.number(row.index, column):.14g}"
    if date := row.value("date", row.table.date):
        cells["date"] = date.isoformat()
    auto_up = row.text("up").lower() == "auto"
    mm_per_unit, scale_source = _scale(row)
    return Scan(
        path,
        file,
        cells,
        plant=None if names_nothing(plant := row.text("plant")) else plant,
        date=date,
        up=None if auto_up else row.parsed("up", parse_up),
        auto_up=auto_up,
        mm_per_unit=mm_per_unit,
        scale_source=scale_source,
        split=row.parsed("split", lambda text: _one_of(text, _SPLITS)),
        period=row.parsed("period", parse_period),
        pot_diameter_mm=row.positive("pot_diameter_mm"),
        base_offset_mm=row.value("base_offset_mm", row.table.number),
        crop_box=row.parsed("crop_box", parse_box),
        layout=Layout(
            row.parsed("columns", parse_columns),
            row.parsed("class_field", str),
            row.parsed("instance_field", str),
            row.parsed("class_names", parse_class_map),
            row.parsed("first_instance", lambda text: _whole(text, range(2))),
        ),
        missing=None if exists or file == NOT_CALCULATED else valid_text(missing),
        problem=valid_text("; ".join(dict.fromkeys(row.problems)))
        or None,  # last, when all cells are read
    )


def _is_in_other_unit(table: Table, column: str, text: str) -> bool:
    unit = split_cell(text)[1] or table.units.get(column)
    return not is_blank(text) and unit != split_name(column)[1]


def _one_of[Value](text: str, choices: dict[str, Value]) -> Value:
    if text.lower() not in choices:
        names = ", ".join(dict.fromkeys(map(str, choices.values())))
        raise InputError(f"{text!r} is not allowed. Use one of {names}, or leave the cell empty")
    return choices[text.lower()]


def parse_period(text: str) -> int:
    return _whole(text, range(1, 5))


def _whole(text: str, choices: range) -> int:
    """pandas writes 2.0 in a column that has gaps."""
    return _one_of(re.sub(r"[.,]0+$", "", in_ascii(text)), {str(each): each for each in choices})


def _scale(row: _Row) -> tuple[float | None, str]:
    """Millimetres per unit, and which cells give it."""
    scales = {
        "unit": row.parsed("unit", parse_unit),
        "scale": row.positive("scale"),
        "points": _scale_from_points(row),
    }
    given = [(scale, source) for source, scale in scales.items() if scale is not None]
    if given and max(given)[0] > min(given)[0] * (1 + _SCALES_AGREE):
        claims = " and ".join(f"{scale:g} from {source}" for scale, source in given)
        row.refuse("scale", f"the mm per unit disagree: {claims}. Fill in only one")
        return None, ""
    return given[0] if given else (None, "")


def _scale_from_points(row: _Row) -> float | None:
    if not row.text("point_a") and not row.text("point_b"):
        return None
    earlier_problems = len(row.problems)
    first, second = row.parsed("point_a", parse_point), row.parsed("point_b", parse_point)
    distance_mm = row.positive("distance_mm")
    if first and second and distance_mm and first != second:
        return distance_mm / math.dist(first, second)
    if len(row.problems) == earlier_problems:
        row.refuse(
            "point_a", "a scale needs two different points, point_a and point_b, and distance_mm"
        )
    return None


def _parse_up(text: str) -> object:
    return text.lower() == "auto" or parse_up(text)


def _parse_digits(text: str) -> object:
    if not any(map(str.isdigit, text)):
        raise InputError("no number")
    return text


_PARSERS: dict[str, Callable[[str], object]] = {
    "unit": parse_unit,
    "up": _parse_up,
    "crop_box": parse_box,
    "point_a": parse_point,
    "point_b": parse_point,
} | dict.fromkeys(("scale", "date", "period", *_LENGTH_COLUMNS), _parse_digits)


def _with_our_names(table: Table, wanted: Collection[str]) -> Table:
    """The table, with the columns that surely mean one of the `wanted` ones renamed to it.

    One is renamed where its name and its cells leave no doubt. Any other near miss passes through,
    with a warning.
    """
    absent = [name for name in wanted if name not in table.columns]
    others = [name for name in table.columns if name not in table.known]
    names: dict[str, str] = {}
    for column in others:
        name = _listed_for(column, _SURE_SPELLINGS)
        free = name in absent and name not in names.values()
        # Beside a scale, `units` may be those of some other column.
        contested = name == "unit" and {"scale", "point_a", "pot_diameter_mm"} & {*table.columns}
        if free and not contested and _share_that_fits(table, column, name) == 1:
            names[column] = name
    if "point_a" not in (*table.columns, *names.values()):  # then it is some other distance
        absent = [name for name in absent if name != "distance_mm"]
    names |= table.in_other_units(name for name in _LENGTH_COLUMNS if name in absent)
    absent = [name for name in absent if name not in names.values()]
    for column in others:
        if column in names:
            _log.info("%s: the column %r is read as %r", table.path, column, names[column])
        elif (name := _resembled(column, absent)) and _share_that_fits(table, column, name):
            unit = ", and give its values in mm" if name in _LENGTH_COLUMNS else ""
            message = "%s: the column %r is not used. If you mean %r, rename it%s"
            _log.warning(message, table.path, column, name, unit)
    return table.renamed(names)


def _listed_for(column: str, spellings: dict[str, str]) -> str:
    key = column_key(column)
    return next((n for n, text in spellings.items() if key in map(column_key, text.split())), "")


def _resembled(column: str, names: Collection[str]) -> str:
    if name := _listed_for(column, _SURE_SPELLINGS) or _listed_for(column, _DOUBTFUL_SPELLINGS):
        return name if name in names else ""
    stems = {split_name(name)[0]: name for name in names}
    close = get_close_matches(split_name(column.partition("(")[0])[0], stems, 1, cutoff=0.85)
    return stems[close[0]] if close else ""


def _share_that_fits(table: Table, column: str, name: str) -> float:
    """Of the column's distinct values, the share that the column `name` could hold."""
    cells, fitting = set(table.filled_cells(column)), 0
    for cell in cells:
        try:
            _PARSERS.get(name, str)(cell)
        except InputError:
            continue
        fitting += 1
    return fitting / max(len(cells), 1)
