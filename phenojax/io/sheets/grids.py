"""A text file or a workbook as rows of cells, and which of these rows is the header."""

import csv
import re
import warnings
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from io import StringIO
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize
from zipfile import BadZipFile, ZipFile

from phenojax.core.errors import InputError
from phenojax.io.files import as_damage

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
OTHER_WORKBOOK_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers")
NOT_CALCULATED = "#NOT_CALCULATED!"  # stands for a formula whose result the file does not hold

_DELIMITERS = ",;\t|"
_BYTE_ORDER_MARK_IN_R = re.compile(r"^(ï\.\.|X\.\.\.|X\.U\.FEFF\.)")


class Row(NamedTuple):
    line: int
    cells: list[str]
    comment: bool = False  # it starts with "# ", outside quotes
    open_quote: bool = False  # a quote that is never closed took in the rest of the file


@dataclass(frozen=True)
class CellRows:
    """One way to read a file: a worksheet, or the text as one delimiter splits it."""

    rows: Iterator[Row]
    delimiter: str = ","
    worksheet: str = ""
    decimals: frozenset[str] = frozenset()  # cells such as 1.234 whose mark is surely decimal
    quoted_header: bool = False  # as R writes it


def read_grids(path: Path) -> list[CellRows]:
    if path.suffix.lower() in OTHER_WORKBOOK_SUFFIXES:
        raise InputError(f"{path.suffix} files cannot be read. Save it as .xlsx or as 'CSV UTF-8'")
    return _worksheets(path) if path.suffix.lower() in WORKBOOK_SUFFIXES else _text_grids(path)


def _text_grids(path: Path) -> list[CellRows]:
    text = path.read_text(encoding="utf-8-sig").rstrip("\x1a")
    quoted = text.startswith('"')
    # R's write.csv2 quotes its text, and never groups digits.
    decimals = re.findall(r"(?<![^;\n])-?\d+,\d{3}(?![^;\n])", text) if quoted else []
    spaces = " " if re.match(r'"[^"\n]*" "', text) else ""  # R's write.table
    if spaces or re.match(r'"[^"\n]*"\t"', text):
        text = text.replace('\\"', '""')  # its way to write a quote within a cell
    return [
        CellRows(_split(text, mark), mark, "", frozenset(decimals if mark == ";" else ()), quoted)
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


def _worksheets(path: Path) -> list[CellRows]:
    import openpyxl

    # openpyxl lets through whatever its ZIP and XML parsers run into.
    with path.open("rb") as stream, warnings.catch_warnings(action="ignore"), as_damage(Exception):
        values = openpyxl.load_workbook(stream, data_only=True)
        formulas = openpyxl.load_workbook(stream)
    calculated = _was_calculated(path)
    grids = []
    for sheet in values.worksheets:
        if sheet.sheet_state != "visible":
            continue
        rows = [[_shown(cell) for cell in row] for row in sheet.rows]
        for cell in chain.from_iterable(formulas[sheet.title].rows):
            if cell.data_type == "f" and _lacks_result(sheet[cell.coordinate], calculated):
                rows[cell.row - 1][cell.column - 1] = NOT_CALCULATED
        for merged in sheet.merged_cells.ranges:  # a cell merged downwards speaks for each row
            top, column = merged.min_row - 1, merged.min_col - 1
            for row in rows[top : merged.max_row]:
                row[column] = rows[top][column]
        floats = (
            str(cell.value)
            for cell in chain.from_iterable(sheet.rows)
            if isinstance(cell.value, float)
        )
        lines = [Row(n, row, row[0].startswith("# ")) for n, row in enumerate(rows, 1)]
        grids.append(CellRows(iter(lines), worksheet=sheet.title, decimals=frozenset(floats)))
    return grids


def _was_calculated(path: Path) -> bool:
    """Libraries that write formulas cannot calculate them. These are the traces of that."""
    with as_damage(BadZipFile, EOFError, zlib.error), ZipFile(path) as archive:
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


def column_key(name: str) -> str:
    """What is left of a name without its letter case, spaces and brackets."""
    name = normalize("NFKC", _BYTE_ORDER_MARK_IN_R.sub("", name))
    return "".join(re.findall(r"[^\W_]+", name.casefold()))


def filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def count_known(row: Row, known: Collection[str]) -> int:
    """A cell such as `File:` labels a note, not a column."""
    keys = {column_key(cell) for cell in row.cells if not cell.endswith(":")}
    return len(keys & set(map(column_key, known)))


def find_header(
    rows: Sequence[Row], required: Sequence[str], one_of: Sequence[str], known: Collection[str]
) -> Row | None:
    """The first of the rows that name the most `known` columns. A comment is the last resort."""
    if not required and not one_of:
        # A title fills one cell, but a header may leave the index column unnamed.
        rows = [row for row in rows if not row.comment]
        widest = max(map(filled, rows), default=0)
        return next((row for row in rows if filled(row) >= max(widest - 1, min(widest, 2))), None)
    needed, choices = set(map(column_key, required)), set(map(column_key, one_of))

    def fits(row: Row) -> bool:
        keys = set(map(column_key, row.cells))
        return needed <= keys and bool(choices & keys or not choices)

    return max(
        filter(fits, rows), key=lambda row: (not row.comment, count_known(row, known)), default=None
    )


def column_names(header: Sequence[str], known: Collection[str]) -> list[str]:
    """Known columns get our spelling. The others keep their own, with a number if it repeats."""
    spelling = {column_key(name): name for name in known}
    names: list[str] = []
    for position, cell in enumerate(header, 1):
        name = spelling.get(column_key(cell), cell) or f"column_{position}"
        if name in names and name in known:
            raise InputError(f"it has two columns named {name!r}. Rename or delete one")
        free, number = name, 1
        while free in names or (number > 1 and free in header):
            number += 1
            free = f"{name}_{number}"
        names.append(free)
    return names
