"""Sample sheets, class lists, ruler values and results: every table is read and written here."""

import csv
import functools
import logging
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from io import StringIO
from pathlib import Path
from unicodedata import normalize

import numpy as np

from phenojax.core.errors import InputError
from phenojax.io.files import atomic_write, explained, valid_text
from phenojax.io.sheets.cells import (
    Marks,
    Unit,
    date_orders,
    is_blank,
    marks_shown,
    parse_date,
    parse_number,
    split_cell,
    split_name,
    unit_named,
)
from phenojax.io.sheets.grids import (
    NOT_CALCULATED,
    CellRows,
    Row,
    column_key,
    column_names,
    count_known,
    filled,
    find_header,
    read_grids,
)

FILE_COLUMNS = ("file", "file_name", "file_path")
NO_RESULT = (
    "the workbook holds a formula but not its result. "
    "Open it in Excel or LibreOffice, let it calculate, and save it"
)

_log = logging.getLogger(__name__)
_HEADER_SEARCH_ROWS = 50
# Leading apostrophes are escaped too, so that taking one off again is never wrong.
_FORMULA = re.compile(r"'*(?![+-]\d*\.?\d+([eE][+-]?\d+)?$)[=+\-@]")
_INVISIBLE = "\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}\N{LEFT-TO-RIGHT MARK}"


@dataclass(frozen=True)
class Table:
    """Cells as text, without surrounding space. `lines` has each row's line in the file."""

    path: Path
    columns: list[str]
    rows: list[dict[str, str]]
    lines: list[int]
    delimiter: str = ","
    units: Mapping[str, Unit] = field(default_factory=dict)  # from the header, or the row below
    known: Collection[str] = ()  # the columns that the reader asked for
    decimals: Collection[str] = ()  # cells such as 1.234 whose mark is surely decimal

    def numbers(self, column: str) -> list[float | None]:
        """The column's numbers; None where a cell is empty or says NA."""
        return [self.number(row, column) for row in range(len(self.rows))]

    def number(self, row: int, column: str) -> float | None:
        """One cell's number, in the unit that ends the column's name.

        The rest of the table settles whether 1,234 has a decimal comma.
        """
        with self.cell(row, column) as text:
            if is_blank(text):
                return None
            wanted = split_name(column)[1]
            digits, unit = split_cell(text) if wanted else (text, None)
            sure = Marks(frozenset(digits) & frozenset(".,"))
            number = parse_number(digits, sure if text in self.decimals else self._marks(column))
            unit = unit or self.units.get(column)
            if number is None or not wanted or not unit or unit == wanted:
                return number
            if unit.base != wanted.base:
                raise InputError(f"{text!r} cannot be converted to {wanted.base}")
            return float(f"{number * unit.factor / wanted.factor:.14g}")

    def date(self, row: int, column: str = "date") -> date | None:
        """One cell's date. The rest of the column settles whether day or month comes first."""
        with self.cell(row, column) as text:
            if is_blank(text):
                return None
            if column not in self._date_orders:
                self._date_orders[column] = date_orders({cells[column] for cells in self.rows})
            return parse_date(text, self._date_orders[column])

    def place(self, row: int, column: str) -> str:
        return f"{self.path}, line {self.lines[row]}, column {column}"

    @contextmanager
    def cell(self, row: int, column: str) -> Iterator[str]:
        """The cell's text; an `InputError` raised in the block gets the cell's place before it."""
        with explained(self.place(row, column)):
            if (text := self.rows[row].get(column, "")) == NOT_CALCULATED:
                raise InputError(NO_RESULT)
            yield text

    def filled_cells(self, column: str) -> list[str]:
        return [cells[column] for cells in self.rows if not is_blank(cells[column])]

    def renamed(self, names: Mapping[str, str]) -> "Table":
        """A renamed column keeps its unit, so its numbers come out in that of the new name."""
        if not names:
            return self
        return replace(
            self,
            columns=[names.get(name, name) for name in self.columns],
            rows=[{names.get(name, name): row[name] for name in row} for row in self.rows],
            units={names.get(name, name): unit for name, unit in self.units.items()},
            known={*self.known, *names.values()},
        )

    def in_other_units(self, names: Iterable[str]) -> dict[str, str]:
        """The columns that give one of `names` in a stated unit, as `length_cm` does `length_mm`.

        The unit may also stand in the row under the header, or in every cell.
        """
        absent = {split_name(name): name for name in names if name not in self.columns}
        found = {}
        for column in self.columns:
            stem = split_name(column)[0]
            if column in self.known or stem not in (each for each, _ in absent):
                continue
            units = [
                split_cell(text)[1] or self.units.get(column) for text in self.filled_cells(column)
            ]
            unit = units[0] if units and all(units) else None
            if unit and (name := absent.pop((stem, Unit(unit.base, 1.0)), None)):
                found[column] = name
        return found

    def _marks(self, column: str) -> Marks:
        """From the column itself, or else from the closest columns that show any."""
        if column not in self._settled_marks:
            # Between commas, a quoted "1,2" in some other column is a list, not a number.
            others = self.columns if self.delimiter != "," else []
            tiers = ([column], [name for name in self.columns if name in self.known], others)
            shown = (self._marks_shown(names) for names in tiers)
            # Spreadsheets turn to semicolons where the comma is the decimal mark.
            usual = Marks(frozenset("" if self.delimiter == ";" else "."))
            self._settled_marks[column] = next(filter(any, shown), usual)
        return self._settled_marks[column]

    def _marks_shown(self, columns: Sequence[str]) -> Marks:
        return marks_shown(split_cell(row[name])[0] for row in self.rows for name in columns)

    @cached_property
    def _settled_marks(self) -> dict[str, Marks]:
        return {}

    @cached_property
    def _date_orders(self) -> dict[str, set[str]]:
        return {}


def read_table(
    path: str | Path,
    required: Sequence[str] = (),
    known: Sequence[str] = (),
    *,
    one_of: Sequence[str] = (),
) -> Table:
    """Reads a CSV with any common delimiter, or an `.xlsx` workbook.

    The header is the row with all `required` columns and at least `one_of` those, or else the
    first of the widest rows, so titles above it are skipped. Columns that match a `required` or
    `known` name but for letter case, spaces or brackets get that name; the others keep their own.
    """
    path, names = Path(path), {*required, *known}
    with explained(path):
        if not path.stat().st_size:
            raise InputError("the file is empty")
        found = list(_with_headers(path, required, one_of, names))
        if not found:
            usual = (name for name in one_of if name not in FILE_COLUMNS[1:])
            wanted = f" with the columns {', '.join(required)}" if required else ""
            wanted += f" with a column named {' or '.join(usual)}" if one_of else ""
            raise InputError(f"it has no header row{wanted}")
        # The true delimiter gives the widest header, and no later than a false one does.
        found.sort(key=lambda each: (-count_known(each[1], names), -filled(each[1]), each[1].line))
        grid, header, below = found[0]
        if grid.worksheet and len(found) > 1:
            # A worksheet that explains the columns has one name in each row.
            if count_known(header, names) < 2 or count_known(found[1][1], names) > 1:
                titles = ", ".join(each.worksheet for each, *_ in found)
                raise InputError(
                    f"{len(found)} of its worksheets hold such a table ({titles}). Keep only one"
                )
            _log.warning("%s: only the worksheet %r is read", path, grid.worksheet)
        rows = _body(path, grid, header, [*below, *_cleaned(grid.rows)])
        return _to_table(path, grid, header, rows, names, [*required, *one_of])


def has_column(path: Path, *names: str) -> bool:
    """Whether the file is a table with one of these columns, however faulty its rows are."""
    with suppress(InputError), explained(path):
        return any(_with_headers(path, (), names, ()))
    return False


def with_file_column(table: Table) -> Table:
    """`File name` or `filepath` stands in where no column is named `file`."""
    keys = set(map(column_key, FILE_COLUMNS))
    others = [name for name in table.columns if column_key(name) in keys]
    return table if "file" in others else table.renamed(dict.fromkeys(others[:1], "file"))


def write_table(
    path: str | Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]
) -> None:
    """Writes a UTF-8 CSV, with the byte-order mark by which Excel knows the encoding.

    Missing keys, None and NaN become empty cells. Floats keep seven significant digits and at
    least four decimals. Text that a spreadsheet would run as a formula gets a leading apostrophe,
    which `read_table` takes off.
    """
    text = StringIO()
    plain = csv.writer(text, lineterminator="\n")
    quoted = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)

    def write(values: Iterable[object]) -> None:
        cells = list(map(_written_cell, values))
        is_like_comment = bool(cells) and cells[0].startswith("#")
        (quoted if is_like_comment else plain).writerow(cells)

    write(columns)
    for row in rows:
        write(map(row.get, columns))
    with atomic_write(path) as stream:
        stream.write(valid_text(text.getvalue()).encode("utf-8-sig"))


def _written_cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float | np.floating):
        if not math.isfinite(value):
            return ""
        decimals = max(4, 6 - math.floor(math.log10(abs(float(value)) or 1)))
        return np.format_float_positional(float(value) + 0.0, decimals, trim="-")
    return _written_text(str(value))


@functools.lru_cache(maxsize=2**12)  # each organ's row repeats its plant's names
def _written_text(text: str) -> str:
    text = re.sub(r"\r\n?", "\n", text).strip()
    return f"'{text}" if _FORMULA.match(text) else text


def _read_cell(text: str) -> str:
    text = text.strip().strip(_INVISIBLE).strip()
    if text.startswith('="') and (protected := re.fullmatch(r'="([^"]*)"', text)):
        return protected[1]  # how people keep 007 from becoming 7
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _cleaned(rows: Iterator[Row]) -> Iterator[Row]:
    """Without empty rows."""
    for row in rows:
        if any(cells := [_read_cell(cell) for cell in row.cells]):
            yield row._replace(cells=cells)


def _with_headers(
    path: Path, required: Sequence[str], one_of: Sequence[str], known: Collection[str]
) -> Iterator[tuple[CellRows, Row, list[Row]]]:
    """Each grid that has a header; that header; and the rows below it that were read already."""
    for grid in read_grids(path):
        head, candidates = [], 0
        for row in _cleaned(grid.rows):
            head.append(row)
            if (candidates := candidates + (not row.comment)) == _HEADER_SEARCH_ROWS:
                break
        if header := find_header(head, required, one_of, known):
            yield grid, header, head[head.index(header) + 1 :]


def _body(path: Path, grid: CellRows, header: Row, rows: Sequence[Row]) -> list[Row]:
    """The rows of data, each as wide as the header."""
    width = len(header.cells)
    if (last := [header, *rows][-1]).open_quote:
        raise InputError(f'line {last.line} has a quote (") that is never closed. Remove it')
    if hidden := [row.line for row in rows if row.comment and filled(row) > 1]:
        _log.warning("%s: lines that start with '# ' are skipped: %s", path, _shortened(hidden))
    rows = [row for row in rows if not row.comment and row.cells != header.cells]
    if (
        grid.quoted_header
        and all(len(row.cells) == width + 1 and row.cells[0].isdigit() for row in rows)
        and any(row.cells[-1] for row in rows)
    ):  # R's write.table numbers its rows, and gives that column no place in the header
        rows = [row._replace(cells=row.cells[1:]) for row in rows]
    for row in rows:
        if any(row.cells[width:]):
            raise InputError(
                f"line {row.line} has {len(row.cells)} cells, but the header has {width}. "
                f"Put quotes around a cell that holds {grid.delimiter!r}"
            )
        row.cells.extend([""] * (width - len(row.cells)))
    if lines := [row.line for row in rows if NOT_CALCULATED in row.cells]:
        _log.warning("%s, line %s: %s", path, _shortened(lines), NO_RESULT)
    return rows


def _shortened(lines: Sequence[int]) -> str:
    return ", ".join(map(str, lines[:5])) + (", ..." if lines[5:] else "")


def _to_table(
    path: Path,
    grid: CellRows,
    header: Row,
    body: Sequence[Row],
    known: Collection[str],
    keys: Sequence[str],
) -> Table:
    positions = {
        name: at
        for at, name in enumerate(column_names(header.cells, known))
        if header.cells[at] or any(row.cells[at] for row in body)
    }
    exact = [name for name in positions if column_key(name) in map(column_key, FILE_COLUMNS)]
    rows = [
        {name: cells[at] if name in exact else _typed(cells[at]) for name, at in positions.items()}
        for _, cells, *_ in body
    ]
    lines = [row.line for row in body]
    units = {name: unit for name in positions if (unit := split_name(name)[1])}
    if rows and (stated := _stated_units(rows[0], keys)):
        for name, unit in stated.items():
            if units.setdefault(name, unit) != unit:
                raise InputError(
                    f"line {lines[0]} gives {name} the unit {rows[0][name]}, but its name gives "
                    "another. Change one of them"
                )
        del rows[0], lines[0]
    return Table(path, list(positions), rows, lines, grid.delimiter, units, known, grid.decimals)


def _stated_units(row: Mapping[str, str], keys: Sequence[str]) -> dict[str, Unit]:
    """Empty unless the row is one of units: it names no scan or plant, and holds no number."""
    units = {name: unit for name, text in row.items() if (unit := unit_named(text))}
    words = [name for name, text in row.items() if not is_blank(text) and name not in units]
    if keys:
        wanted = set(map(column_key, keys))
        names = [text for name, text in row.items() if column_key(name) in wanted]
        if not all(is_blank(text) or column_key(text) in ("unit", "units") for text in names):
            return {}
        words = [name for name in words if row[name][0].isdigit()]
    return {} if words else units


def _typed(text: str) -> str:
    """Text that looks the same is the same, or one plant would become two."""
    return text if text.isascii() else normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")
