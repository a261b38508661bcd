"""Sample sheets, class lists, ruler values and results: every table is read and written here."""

import csv
import math
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cached_property
from io import StringIO
from pathlib import Path

import numpy as np

from phenojax.errors import InputError
from phenojax.io.atomic import atomic_write
from phenojax.io.dates import date_orders, parse_date
from phenojax.io.failures import explained
from phenojax.io.file_names import valid_text
from phenojax.io.numbers import decimal_marks, is_missing, parse_number

_DELIMITERS = ",;\t|"
_HEADER_SEARCH_ROWS = 50
# Leading apostrophes are escaped too, so that taking one off again is never wrong.
_FORMULA = re.compile(r"'*(?![+-]\d*\.?\d+([eE][+-]?\d+)?$)[=+\-@]")
_UNITS = {"mm": "mm", "mm2": r"mm\^?[2²]", "mm3": r"mm\^?[3³]", "deg": "deg|°", "percent": "%"}

_Grid = list[tuple[int, list[str]]]  # line number and cells


@dataclass(frozen=True)
class Table:
    """Cells as text, without surrounding space. `lines` has each row's line in the file."""

    path: Path
    columns: list[str]
    rows: list[dict[str, str]]
    lines: list[int]
    delimiter: str = ","

    def numbers(self, column: str) -> list[float | None]:
        """The column's numbers; None where a cell is empty or says NA."""
        return [self.number(row, column) for row in range(len(self.rows))]

    def number(self, row: int, column: str) -> float | None:
        """One cell's number. The rest of the table settles whether 1,234 has a decimal comma."""
        with self.cell(row, column) as text:
            return parse_number(_without_unit(text, column), self._decimal_marks.get(column, set()))

    def date(self, row: int, column: str = "date") -> date | None:
        """One cell's date. The rest of the column settles whether day or month comes first."""
        with self.cell(row, column) as text:
            if is_missing(text):
                return None
            if column not in self._date_orders:
                self._date_orders[column] = date_orders(cells[column] for cells in self.rows)
            return parse_date(text, self._date_orders[column])

    def place(self, row: int, column: str) -> str:
        return f"{self.path}, line {self.lines[row]}, column {column}"

    @contextmanager
    def cell(self, row: int, column: str) -> Iterator[str]:
        """The cell's text; an `InputError` raised in the block gets the cell's place before it."""
        with explained(self.place(row, column)):
            yield self.rows[row].get(column, "")

    @cached_property
    def _decimal_marks(self) -> dict[str, set[str]]:
        own = {
            name: decimal_marks(_without_unit(row[name], name) for row in self.rows)
            for name in self.columns
        }
        # Spreadsheets turn to semicolons where the comma is the decimal mark.
        usual = set().union(*own.values()) or (set() if self.delimiter == ";" else {"."})
        return {name: marks or usual for name, marks in own.items()}

    @cached_property
    def _date_orders(self) -> dict[str, set[str]]:
        return {}


def read_table(path: str | Path, required: Sequence[str] = (), known: Sequence[str] = ()) -> Table:
    """Reads a CSV with any common delimiter, or an `.xlsx` workbook.

    The header is the first row with all `required` columns, or else the first of the widest
    rows, so titles above it are skipped. Columns that match a `required` or `known` name but for
    letter case, spaces or brackets get that name; the others keep their own.
    """
    path = Path(path)
    with explained(path):
        if not path.stat().st_size:
            raise InputError("the file is empty")
        found = [
            (d, grid[at:]) for d, grid in _grids(path) if (at := _header_row(grid, required)) >= 0
        ]
        if not found:
            wanted = f" with the columns {', '.join(required)}" if required else ""
            raise InputError(f"it has no header row{wanted}")
        if len(found) > 1 and path.suffix.lower() == ".xlsx":
            raise InputError(f"{len(found)} of its worksheets hold such a table. Keep only one")
        delimiter, grid = max(found, key=lambda pair: _header_rank(*pair[1][0]))
        return _to_table(path, grid, delimiter, [*required, *known])


def has_column(path: Path, *names: str) -> bool:
    """Whether the file is a table with one of these columns, however faulty its rows are."""
    with suppress(InputError), explained(path):
        return any(_header_row(grid, [name]) >= 0 for _, grid in _grids(path) for name in names)
    return False


def write_table(
    path: str | Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]
) -> None:
    """Writes a UTF-8 CSV, with the byte-order mark by which Excel knows the encoding.

    Missing keys, None and NaN become empty cells.
    Floats keep seven significant digits and at least four decimals. Text that a spreadsheet
    would run as a formula gets a leading apostrophe, which `read_table` takes off.
    """
    text = StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_written_cell, columns))
    writer.writerows([_written_cell(row.get(name)) for name in columns] for row in rows)
    with atomic_write(path) as stream:
        stream.write(valid_text(text.getvalue()).encode("utf-8-sig"))


def _written_cell(value: object) -> str:
    if isinstance(value, float | np.floating):
        if not math.isfinite(value):
            return ""
        decimals = max(4, 6 - math.floor(math.log10(abs(float(value)) or 1)))
        return np.format_float_positional(float(value) + 0.0, decimals, trim="-")
    text = "" if value is None else re.sub(r"\r\n?", "\n", str(value)).strip()
    return f"'{text}" if _FORMULA.match(text) else text


def _without_unit(text: str, column: str) -> str:
    """A cell may repeat the unit in its column's name. Any other unit stays, and is refused."""
    unit = _UNITS.get(column.rpartition("_")[2])
    return re.sub(rf"\s*[(\[]?({unit})[)\]]?$", "", text, flags=re.IGNORECASE) if unit else text


def _read_cell(text: str) -> str:
    text = text.strip()
    if protected := re.fullmatch(r'="([^"]*)"', text):  # how people keep 007 from becoming 7
        return protected[1]
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _grids(path: Path) -> list[tuple[str, _Grid]]:
    return _workbook_grids(path) if path.suffix.lower() == ".xlsx" else _text_grids(path)


def _text_grids(path: Path) -> list[tuple[str, _Grid]]:
    """The file as each delimiter would split it."""
    text = path.read_text(encoding="utf-8-sig").rstrip("\x1a")
    grids = []
    for delimiter in _DELIMITERS:
        reader = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True)
        grids.append((delimiter, _grid((reader.line_num, cells) for cells in reader)))
    return grids


def _workbook_grids(path: Path) -> list[tuple[str, _Grid]]:
    import openpyxl

    with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
        workbook = openpyxl.load_workbook(stream, data_only=True)
    grids = []
    for sheet in workbook.worksheets:
        rows = [[_shown(cell.value, cell.number_format) for cell in row] for row in sheet.rows]
        for merged in sheet.merged_cells.ranges:  # a cell merged downwards speaks for each row
            top, column = merged.min_row - 1, merged.min_col - 1
            for row in rows[top : merged.max_row]:
                row[column] = rows[top][column]
        if sheet.sheet_state == "visible":
            grids.append((",", _grid(enumerate(rows, 1))))
    return grids


def _shown(value: object, number_format: str) -> str:
    """A workbook cell as text."""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int) and re.fullmatch("0+", number_format):
        return str(value).zfill(len(number_format))
    return "" if value is None else str(value)


def _grid(rows: Iterable[tuple[int, list[str]]]) -> _Grid:
    """Without empty rows and comment lines."""
    grid = [(line, [_read_cell(cell) for cell in cells]) for line, cells in rows]
    return [(line, cells) for line, cells in grid if any(cells) and not cells[0].startswith("# ")]


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _header_rank(line: int, cells: list[str]) -> tuple[int, int]:
    """The true delimiter gives the widest header, and no later than a false one does."""
    return _filled(cells), -line


def _key(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", name.casefold().replace("²", "2")))


def _header_row(grid: _Grid, required: Sequence[str]) -> int:
    """Its index, or -1."""
    head = [cells for _, cells in grid[:_HEADER_SEARCH_ROWS]]
    wanted = set(map(_key, required))
    fitting = [index for index, cells in enumerate(head) if wanted <= set(map(_key, cells))]
    if not required:  # a title fills one cell, but a header may leave the index column unnamed
        widest = max(map(_filled, head), default=0)
        fitting = [i for i in fitting if _filled(head[i]) >= max(widest - 1, min(widest, 2))]
    return fitting[0] if fitting else -1


def _to_table(path: Path, grid: _Grid, delimiter: str, known: Sequence[str]) -> Table:
    header = grid[0][1]
    body = [(line, cells) for line, cells in grid[1:] if cells != header]
    for line, cells in body:
        if any(cells[len(header) :]):
            raise InputError(
                f"line {line} has {len(cells)} cells, but the header has {len(header)}. "
                f"Put quotes around a cell that holds {delimiter!r}"
            )
        cells += [""] * (len(header) - len(cells))
    spelling = {_key(name): name for name in known}
    positions: dict[str, int] = {}
    for position, cell in enumerate(header):
        name = spelling.get(_key(cell), cell) or f"column_{position + 1}"
        if name in positions:
            raise InputError(f"it has two columns named {name!r}. Rename or delete one")
        if cell or any(cells[position] for _, cells in body):
            positions[name] = position
    rows = {
        line: {name: _typed(cells[at], name) for name, at in positions.items()}
        for line, cells in body
    }
    if body and _holds_units(rows[body[0][0]]):
        del rows[body[0][0]]
    return Table(path, list(positions), list(rows.values()), list(rows), delimiter)


def _holds_units(row: dict[str, str]) -> bool:
    filled = {name: text for name, text in row.items() if text not in ("", "-")}
    return bool(filled) and not any(_without_unit(text, name) for name, text in filled.items())


def _typed(text: str, column: str) -> str:
    """A pasted no-break space would make two plants of one. A file's name must stay exact."""
    return text if column == "file" else text.replace("\N{NO-BREAK SPACE}", " ")
