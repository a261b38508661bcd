"""The sheet and the class table that make `clouds/` a labelled folder. Users type in both."""

from collections.abc import Iterable

from phenojax import io
from phenojax.errors import InputError
from phenojax.io.classes import class_label
from phenojax.io.review import REVIEWED, is_reviewed
from phenojax.results.folder import CLOUD_CLASSES, CLOUD_SHEET, ResultsFolder
from phenojax.results.tables import Row, unique

_FRAME_COLUMNS = ("unit", "scale", "up")
_APPLIED_COLUMNS = (*io.LAYOUT_COLUMNS, *io.SCALE_COLUMNS, "crop_box", "up")  # spent on the clouds


def typed_rows(folder: ResultsFolder) -> dict[str, dict[str, str]]:
    """The sheet as it stands, by each cloud's file name."""
    if not (path := folder.path / CLOUD_SHEET).exists():
        return {}
    return {row["file"]: row for row in io.read_table(path, ("file",), (REVIEWED,)).rows}


def reviewed_clouds(folder: ResultsFolder) -> set[str]:
    return {file for file, row in typed_rows(folder).items() if is_reviewed(file, row)}


def listed_classes(folder: ResultsFolder) -> io.ClassTable:
    path = folder.path / CLOUD_CLASSES
    return io.read_class_table(path) if path.exists() else {}


def cloud_sheet(folder: ResultsFolder) -> tuple[list[str], list[Row]]:
    """With scale and up recorded. What the user typed into an empty cell stays."""
    typed, rows = typed_rows(folder), []
    for name, record in folder.records.items():
        file = folder.cloud_file(name).name
        if not record or not folder.cloud_file(name).exists():
            continue
        scan = record.scan
        if record.failure or not scan.up:  # its cloud is an earlier run's
            rows += [typed[file]] if file in typed else []
            continue
        row = {
            column: cell for column, cell in scan.cells.items() if column not in _APPLIED_COLUMNS
        }
        if "model" in record.made_by:  # the input's mark is not about these labels
            row = {column: cell for column, cell in row.items() if column.lower() != REVIEWED}
        for column, cell in typed.get(file, {}).items():
            if cell and not row.get(column) and column.lower() not in _APPLIED_COLUMNS:
                row[column] = cell
        units = [unit for unit, mm in io.MM_PER_UNIT.items() if mm == scan.mm_per_unit]
        if units and scan.scale_source == "unit":
            row["unit"] = units[0]
        elif scan.mm_per_unit:
            row["scale"] = f"{scan.mm_per_unit:.14f}"  # Excel would round an exponent's form
        rows.append(row | {"file": file, "up": _spelt(scan.up)})
    columns = (column for row in rows for column in row if column not in _FRAME_COLUMNS)
    return unique(["file", REVIEWED, *columns, *_FRAME_COLUMNS]), rows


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
