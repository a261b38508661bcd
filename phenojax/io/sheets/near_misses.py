"""Columns of a sample sheet whose names are close to ours.

One is used where its name and its cells leave no doubt. Any other passes through, with a warning.
"""

import logging
from collections.abc import Callable, Collection
from difflib import get_close_matches

from phenojax.core.errors import InputError
from phenojax.io.sheets.frame_options import parse_box, parse_point, parse_unit, parse_up
from phenojax.io.sheets.headers import column_key
from phenojax.io.sheets.tables import Table
from phenojax.io.sheets.units import split_name

_log = logging.getLogger(__name__)

_SURE = {
    "unit": "units length_unit length_units scan_unit scan_units file_unit file_units "
    "cloud_unit cloud_units coordinate_unit coordinate_units",
    "up": "up_axis axis_up up_direction up_dir up_vector upward upwards vertical_axis",
    "scale": "mm_per_unit scale_mm_per_unit scale_mm_unit",
    "crop_box": "crop crop_boxes cropping_box crop_bounds",
    "point_a": "point_1",
    "point_b": "point_2",
}
_DOUBTFUL = {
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
LENGTH_COLUMNS = ("base_offset_mm", "pot_diameter_mm", "distance_mm")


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
} | dict.fromkeys(("scale", "date", "period", *LENGTH_COLUMNS), _parse_digits)


def with_our_names(table: Table, wanted: Collection[str]) -> Table:
    """The table, with the columns that surely mean one of the `wanted` ones renamed to it."""
    absent = [name for name in wanted if name not in table.columns]
    others = [name for name in table.columns if name not in table.known]
    names: dict[str, str] = {}
    for column in others:
        name = _listed_for(column, _SURE)
        free = name in absent and name not in names.values()
        # Beside a scale, `units` may be those of some other column.
        contested = name == "unit" and {"scale", "point_a", "pot_diameter_mm"} & {*table.columns}
        if free and not contested and _share_that_fits(table, column, name) == 1:
            names[column] = name
    if "point_a" not in (*table.columns, *names.values()):  # then it is some other distance
        absent = [name for name in absent if name != "distance_mm"]
    names |= table.in_other_units(name for name in LENGTH_COLUMNS if name in absent)
    absent = [name for name in absent if name not in names.values()]
    for column in others:
        if column in names:
            _log.info("%s: the column %r is read as %r", table.path, column, names[column])
        elif (name := _resembled(column, absent)) and _share_that_fits(table, column, name):
            unit = ", and give its values in mm" if name in LENGTH_COLUMNS else ""
            message = "%s: the column %r is not used. If you mean %r, rename it%s"
            _log.warning(message, table.path, column, name, unit)
    return table.renamed(names)


def _listed_for(column: str, spellings: dict[str, str]) -> str:
    key = column_key(column)
    return next((n for n, text in spellings.items() if key in map(column_key, text.split())), "")


def _resembled(column: str, names: Collection[str]) -> str:
    if name := _listed_for(column, _SURE) or _listed_for(column, _DOUBTFUL):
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
