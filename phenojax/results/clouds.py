"""The sheet and the class table that make `clouds/` a labelled folder. Users type in both."""

from collections.abc import Iterable

from phenojax import io
from phenojax.errors import InputError
from phenojax.io.classes import class_label
from phenojax.io.review import REVIEWED, YES, is_reviewed
from phenojax.results.folder import CLOUD_CLASSES, CLOUD_SHEET, UNTYPED_SHEET, ResultsFolder
from phenojax.results.records import Record
from phenojax.results.tables import Row, unique

_FRAME_COLUMNS = ("unit", "scale", "up")
_APPLIED_COLUMNS = (*io.LAYOUT_COLUMNS, *io.SCALE_COLUMNS, "crop_box", "up")  # spent on the clouds


def reviewed_clouds(folder: ResultsFolder) -> set[str]:
    """A mark goes at once when its cloud is deleted, before new labels could inherit it."""
    rows = _rows(folder, CLOUD_SHEET)
    present = {file: row for file, row in rows.items() if (folder.path / "clouds" / file).exists()}
    if len(present) < len(rows):
        io.write_table(folder.path / CLOUD_SHEET, [*next(iter(rows.values()))], present.values())
    return {file for file, row in present.items() if is_reviewed(file, row)}


def listed_classes(folder: ResultsFolder) -> io.ClassTable:
    path = folder.path / CLOUD_CLASSES
    return io.read_class_table(path) if path.exists() else {}


def cloud_sheets(folder: ResultsFolder) -> dict[str, tuple[list[str], list[Row]]]:
    """The sheet, with what the user typed into its empty cells; and the same without that."""
    standing, earlier = _rows(folder, CLOUD_SHEET), _rows(folder, UNTYPED_SHEET)
    ours, whole = [], []
    for name, record in folder.records.items():
        file = folder.cloud_file(name).name
        if not record or not folder.cloud_file(name).exists():
            continue
        row = earlier.get(file) if record.failure else _row_of(record) | {"file": file}
        if row:
            typed = {
                column: cell
                for column, cell in standing.get(file, {}).items()
                if cell not in ("", earlier.get(file, {}).get(column))
                and not row.get(column)
                and column.lower() not in _APPLIED_COLUMNS
            }
            ours.append(row)
            whole.append(row | typed)
    columns = (column for row in whole for column in row if column not in _FRAME_COLUMNS)
    names = unique(["file", REVIEWED, *columns, *_FRAME_COLUMNS])
    return {CLOUD_SHEET: (names, whole), UNTYPED_SHEET: (names, ours)}


def _rows(folder: ResultsFolder, sheet: str) -> dict[str, Row]:
    if not (path := folder.path / sheet).exists():
        return {}
    return {row["file"]: row for row in io.read_table(path, ("file",), (REVIEWED,)).rows}


def _row_of(record: Record) -> Row:
    """With scale and up recorded."""
    scan = record.scan
    assert scan.up
    row = {column: cell for column, cell in scan.cells.items() if column not in _APPLIED_COLUMNS}
    mark = row.pop(REVIEWED, "")
    if "model" not in record.made_by and mark.lower() in YES:  # or it is not about these labels
        row[REVIEWED] = mark
    units = [unit for unit, mm in io.MM_PER_UNIT.items() if mm == scan.mm_per_unit]
    if units and scan.scale_source == "unit":
        row["unit"] = units[0]
    elif scan.mm_per_unit:
        row["scale"] = f"{scan.mm_per_unit:.14f}"  # Excel would round an exponent's form
    return row | {"up": _spelt(scan.up)}


def merged_classes(tables: Iterable[io.ClassTable]) -> io.ClassTable:
    """One table for clouds that different models labelled."""
    merged: io.ClassTable = {}
    for table in tables:
        for id_, names in table.items():
            if (earlier := merged.get(id_, names))[0] != names[0]:
                raise InputError(
                    f"class {id_} is {class_label(names)} in this run, but {class_label(earlier)} "
                    "in the folder's other clouds. Give another --out"
                )
            merged[id_] = tuple(unique(earlier + names))
    return merged


def _spelt(up: tuple[float, float, float]) -> str:
    axes = [sign + axis for axis in "xyz" for sign in ("", "-") if io.parse_up(sign + axis) == up]
    return axes[0] if axes else " ".join(map(repr, up))
