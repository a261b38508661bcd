"""`classes.csv`: what the class ids of a labelled folder mean."""

from pathlib import Path

from phenojax.core.classes import ClassTable, class_label, parse_class_names
from phenojax.core.cloud import UNLABELLED
from phenojax.core.errors import InputError
from phenojax.io.sheets.tables import read_table, write_table

CLASS_TABLE_NAME = "classes.csv"
_NO_CLASS = ("unlabelled", "unlabeled", "unclassified", "unknown", "ignore", "none")


def read_class_table(path: str | Path) -> ClassTable:
    """Reads `id,name` rows. Names beyond the standard ones are allowed."""
    table = read_table(path, required=("id", "name"))
    classes: ClassTable = {}
    for row, number in enumerate(table.numbers("id")):
        if number == UNLABELLED and table.rows[row]["name"].lower() in _NO_CLASS:
            continue
        with table.cell(row, "id") as text:
            if number is None or number < 0 or not number.is_integer():
                raise InputError(f"{text!r} is not a whole number from 0 up")
            if number in classes:
                raise InputError(f"{text!r} is listed twice. Give each id one row")
        with table.cell(row, "name") as text:
            classes[int(number)] = parse_class_names(text)
    if not classes:
        raise InputError(f"{path}: it lists no classes")
    return classes


def write_class_table(folder: str | Path, classes: ClassTable) -> None:
    rows = ({"id": id_, "name": class_label(names)} for id_, names in sorted(classes.items()))
    write_table(Path(folder) / CLASS_TABLE_NAME, ("id", "name"), rows)
