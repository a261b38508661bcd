"""A text file or a workbook as rows of cells, before anything is known of a header."""

import csv
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, time
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

from phenojax.core.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
OTHER_WORKBOOK_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers")
NOT_CALCULATED = "#NOT_CALCULATED!"  # stands for a formula whose result the file does not hold

_DELIMITERS = ",;\t|"


class Row(NamedTuple):
    line: int
    cells: list[str]
    comment: bool = False  # it starts with "# ", outside quotes
    open_quote: bool = False  # a quote that is never closed took in the rest of the file


@dataclass(frozen=True)
class Grid:
    """One way to read a file: a worksheet, or the text as one delimiter splits it."""

    rows: Iterator[Row]
    delimiter: str = ","
    worksheet: str = ""
    decimals: frozenset[str] = frozenset()  # cells such as 1.234 whose mark is surely decimal
    quoted_header: bool = False  # as R writes it


def read_grids(path: Path) -> list[Grid]:
    if path.suffix.lower() in OTHER_WORKBOOK_SUFFIXES:
        raise InputError(f"{path.suffix} files cannot be read. Save it as .xlsx or as 'CSV UTF-8'")
    return _worksheets(path) if path.suffix.lower() in WORKBOOK_SUFFIXES else _text_grids(path)


def _text_grids(path: Path) -> list[Grid]:
    text = path.read_text(encoding="utf-8-sig").rstrip("\x1a")
    quoted = text.startswith('"')
    # R's write.csv2 quotes its text, and never groups digits.
    decimals = re.findall(r"(?<![^;\n])-?\d+,\d{3}(?![^;\n])", text) if quoted else []
    spaces = " " if re.match(r'"[^"\n]*" "', text) else ""  # R's write.table
    if spaces or re.match(r'"[^"\n]*"\t"', text):
        text = text.replace('\\"', '""')  # its way to write a quote within a cell
    return [
        Grid(_split(text, mark), mark, "", frozenset(decimals if mark == ";" else ()), quoted)
        for mark in _DELIMITERS + spaces
    ]


def _split(text: str, delimiter: str) -> Iterator[Row]:
    taken: list[str] = []  # the lines of the row that is being read

    def lines() -> Iterator[str]:
        for line in StringIO(text):
            taken.append(line)
            yield line
        taken.append("")  # only an open quote makes the reader ask for more within a row

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    first_line = 1
    for cells in reader:
        yield Row(first_line, cells, taken[0].lstrip(" ").startswith("# "), not taken[-1])
        first_line = reader.line_num + 1
        taken.clear()


def _worksheets(path: Path) -> list[Grid]:
    import openpyxl

    with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
        values = openpyxl.load_workbook(stream, data_only=True)
        formulas = openpyxl.load_workbook(stream)
    calculated = _was_calculated(path)
    grids = []
    for sheet in values.worksheets:
        if sheet.sheet_state != "visible":
            continue
        rows = [[_shown(cell) for cell in row] for row in sheet.rows]
        for cell in _cells(formulas[sheet.title].rows):
            if cell.data_type == "f" and _lacks_result(sheet[cell.coordinate], calculated):
                rows[cell.row - 1][cell.column - 1] = NOT_CALCULATED
        for merged in sheet.merged_cells.ranges:  # a cell merged downwards speaks for each row
            top, column = merged.min_row - 1, merged.min_col - 1
            for row in rows[top : merged.max_row]:
                row[column] = rows[top][column]
        floats = (str(cell.value) for cell in _cells(sheet.rows) if isinstance(cell.value, float))
        lines = [Row(n, row, row[0].startswith("# ")) for n, row in enumerate(rows, 1)]
        grids.append(Grid(iter(lines), worksheet=sheet.title, decimals=frozenset(floats)))
    return grids


def _cells(rows: Iterable[Iterable[Any]]) -> Iterator[Any]:
    return (cell for row in rows for cell in row)


def _was_calculated(path: Path) -> bool:
    """Libraries that write formulas cannot calculate them. These are the traces of that."""
    with ZipFile(path) as archive:
        parts = (name for name in archive.namelist() if name.startswith("xl/work"))
        return not any(
            re.search(rb'fullCalcOnLoad="(1|true)"|</f></c>', archive.read(name)) for name in parts
        )


def _lacks_result(cell: Any, calculated: bool) -> bool:
    """XlsxWriter stores 0 in place of a result. A true result of "" has the type `str`."""
    return cell.value is None and cell.data_type != "str" if calculated else cell.value in (None, 0)


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)
