"""`clouds/samples.csv`, which makes `clouds/` a labelled folder. Users also type into it."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import msgspec

from phenojax import io
from phenojax.core.errors import InputError
from phenojax.io.review import REVIEWED, YES, is_reviewed
from phenojax.io.sheets.cells import date_orders, parse_date
from phenojax.store import commits
from phenojax.store.folder import Store
from phenojax.store.paths import CLOUD_SHEET
from phenojax.store.records import Correction, Notice, Plant, Row, ScanRecord

_NUMBER = "plant_in_scan"
_FRAME_COLUMNS = ("unit", "scale", "up")
_SPENT_COLUMNS = (*io.LAYOUT_COLUMNS, *io.SCALE_COLUMNS, "crop_box", "up", _NUMBER)
_OWN_SHEET = "Type it into your own sample sheet"

_Key = tuple[str, str]  # a row's file, and its plant's number


@dataclass(frozen=True)
class Typed:
    """What the user has changed in the sheet."""

    content: bytes | None = None  # of the sheet, if it has changed
    records: dict[str, ScanRecord] = field(default_factory=dict)  # with the changes taken in
    notices: list[tuple[str, Notice]] = field(default_factory=list)  # for a record, or for none


def cloud_sheet(plants: Iterable[tuple[ScanRecord, Plant, int]]) -> tuple[list[str], list[Row]]:
    """For plants that have a cloud, each with its record and number."""
    rows = []
    for record, plant, number in plants:
        if plant.result and not record.clouds[plant.cloud].problem:
            ours = _our_cells(record, plant, number)
            rows.append(
                ours | {key: cell for key, cell in plant.notes.items() if not ours.get(key)}
            )
    columns = (column for row in rows for column in row if column not in _FRAME_COLUMNS)
    return list(dict.fromkeys(["file", REVIEWED, *columns, *_FRAME_COLUMNS])), rows


def unused_notes(plant: Plant) -> list[Notice]:
    """Typed cells are kept for training and for `measure`. They never change these results."""
    notices = []
    for column in ("base_offset_mm", "period", "plant", "date"):
        if plant.notes.get(column) and not plant.cells.get(column):
            flag = "edit_not_used" if column == "base_offset_mm" else ""
            text = f"{CLOUD_SHEET}: `{column}` is kept there, but these results do not use it"
            notices.append(Notice(flag, f"{text}. {_OWN_SHEET}"))
    return notices


def typed_cells(store: Store, records: Mapping[str, ScanRecord]) -> Typed:
    path = store.path / CLOUD_SHEET
    seen = commits.current(store.paths.seen_sheet)
    if not path.exists():
        return Typed()
    content = path.read_bytes()
    if not content.strip() or (seen.exists() and content == seen.read_bytes()):
        return Typed()
    shown = {
        (f"{plant.cloud}.ply", str(number)): (name, at)
        for name, record in records.items()
        for at, (plant, number) in enumerate(zip(record.plants, record.numbers(), strict=True))
        if plant.cloud
    }
    only: dict[str, tuple[str, int] | None] = {}  # for rows that give no number
    for (file, _), found in shown.items():
        only[file] = None if file in only else found
    typed, earlier = Typed(content), seen_rows(store)
    for key, row in _rows(path).items():
        if row == earlier.get(key):
            continue
        name, at = shown.get(key) or only.get(key[0]) or ("", 0)
        if not name:
            if _changed(row, earlier.get(key, {})):
                text = (
                    f"{CLOUD_SHEET}: the row of {key[0]!r} is not used: no one plant has that cloud"
                )
                typed.notices.append(("", Notice("", text)))
            continue
        record = typed.records.get(name, records[name])
        ours = _our_cells(record, record.plants[at], record.numbers()[at])
        before = earlier.get(key) or ours | record.plants[at].notes
        plant, notices = _take_in(record.plants[at], _changed(row, before), ours)
        plants = [plant if index == at else each for index, each in enumerate(record.plants)]
        typed.records[name] = msgspec.structs.replace(record, plants=plants)
        typed.notices.extend((name if notice.flag else "", notice) for notice in notices)
    return typed


def seen_rows(store: Store) -> dict[_Key, Row]:
    with suppress(InputError):
        return _rows(commits.current(store.paths.seen_sheet))
    return {}


def _rows(path: Path) -> dict[_Key, Row]:
    table = io.read_table(path, ("file",), (REVIEWED, _NUMBER, *io.SHEET_COLUMNS))
    return {(row["file"], row.get(_NUMBER, "")): row for row in table.rows}


def _changed(row: Row, before: Row) -> dict[str, str]:
    return {
        column: cell
        for column, cell in row.items()
        if column != "file" and not _same_cell(cell, before.get(column, ""))
    }


def _same_cell(first: str, second: str) -> bool:
    """Excel rounds numbers, drops their leading zeros, and spells dates in its own way."""
    if first.casefold() == second.casefold() or _dates(first) & _dates(second):
        return True
    with suppress(ValueError):
        numbers = (float(cell.replace(",", ".")) for cell in (first, second))
        if math.isclose(*numbers, rel_tol=1e-6):
            return True
    return io.is_missing(first) and io.is_missing(second)


def _dates(cell: str) -> set[date]:
    """All that the cell may mean."""
    dates = set()
    for order in date_orders([cell]):
        with suppress(InputError):
            dates.add(parse_date(cell, {order}))
    return dates


def _take_in(plant: Plant, changed: dict[str, str], ours: Row) -> tuple[Plant, list[Notice]]:
    notes, correction, notices = dict(plant.notes), plant.correction, []
    for column, cell in changed.items():
        if column == REVIEWED:
            try:
                correction = _reviewed(plant, cell if is_reviewed(ours["file"], changed) else "")
            except InputError as error:
                notices.append(Notice("edit_not_used", f"{CLOUD_SHEET}: {error}"))
        elif column not in _SPENT_COLUMNS and not ours.get(column):
            notes[column] = cell
            if cell and column not in io.SHEET_COLUMNS:
                text = f"{CLOUD_SHEET}: `{column}` is kept there as a note, and changes no result"
                notices.append(Notice("", text))
        elif not _same_cell(cell, ours.get(column, "")):
            flag = "edit_not_used" if column in (*_SPENT_COLUMNS, "base_offset_mm") else ""
            text = (
                f"{CLOUD_SHEET}: {cell!r} in `{column}` for {ours['file']} is not used, and the "
                f"cell is written anew. {_OWN_SHEET}"
            )
            notices.append(Notice(flag if cell else "", text))
    notes = {column: cell for column, cell in notes.items() if cell}
    return msgspec.structs.replace(plant, notes=notes, correction=correction), notices


def _reviewed(plant: Plant, mark: str) -> Correction | None:
    correction = plant.correction or (plant.result and Correction.of(plant.result, plant.cloud))
    if correction and (mark or correction.edited):
        return msgspec.structs.replace(correction, reviewed=mark)
    return None


def _our_cells(record: ScanRecord, plant: Plant, number: int) -> Row:
    if not (result := plant.result):
        return {"file": f"{plant.cloud}.ply"}
    row = {column: cell for column, cell in plant.cells.items() if column not in _SPENT_COLUMNS}
    mark = row.pop(REVIEWED, "")
    if "model" not in result.made_by and mark.lower() in YES:  # or it is not about these labels
        row[REVIEWED] = mark
    if plant.correction and plant.correction.reviewed:
        row[REVIEWED] = plant.correction.reviewed
    if len(record.plants) > 1:
        row[_NUMBER] = str(number)
    if box := result.settings.crop_box:
        row["crop_box"] = " ".join(repr(number) for corner in box for number in corner)
    units = [unit for unit, mm in io.MM_PER_UNIT.items() if mm == result.mm_per_unit]
    if units and result.scale_source == "unit":
        row["unit"] = units[0]
    elif result.mm_per_unit:
        row["scale"] = f"{result.mm_per_unit:.14f}"  # Excel would round an exponent's form
    return row | {"file": f"{plant.cloud}.ply", "up": _spelt(result.up)}


def _spelt(up: tuple[float, float, float]) -> str:
    axes = [sign + axis for axis in "xyz" for sign in ("", "-") if io.parse_up(sign + axis) == up]
    return axes[0] if axes else " ".join(map(repr, up))
