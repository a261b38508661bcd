"""Rows of numbers in text: the body of a text cloud, an ASCII PLY or an ASCII PCD.

How a program prints a number depends on the computer's language and its C library.
"""

import csv
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from jaxtyping import Float

from phenojax.core.errors import InputError
from phenojax.io.formats.fields import AXES, standard_name
from phenojax.io.formats.records import (
    Columns,
    as_declared,
    check_count,
    check_promise,
    named_columns,
)

MISSING_VALUES = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-"})
_COMMENT = re.compile(r"\s*(//|#(?!N/A|[A-Z/0]+[!?]))")  # but not a spreadsheet's #DIV/0!
_DECIMAL_MARK = re.compile(r"([.,])\d")
_CHUNK_LINES = 20_000
_SAMPLE_LINES = 200
# Microsoft's NaN and infinity. It rounds them like digits, so 1.#INF with two decimals is 1.#J.
_MSVC_NON_FINITE = re.compile(
    r"(?<![\w.])(1[.,](#[IJQRST][A-Z]{0,3}0*|\$)(e\+0+)?|nan\((ind|snan)\))(?![\w!])", re.IGNORECASE
)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,']\d{3})+")
_WHOLE = re.compile(r"[+-]?[1-9]\d{0,2}")


@dataclass(frozen=True)
class RowFormat:
    width: int
    delimiter: str | None = None  # None is any run of white space
    decimal_mark: str | None = None  # None leaves it to the first number that has one
    text_columns: frozenset[int] = frozenset()  # read as NaN
    counts_allowed: bool = False  # a PTS file has a count before each block of points


def is_comment(text: str) -> bool:
    return bool(_COMMENT.match(text))


def split_row(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        cells = line.split()
    else:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip().strip("\"'\x1a") for cell in cells]


def parse_float(cell: str) -> float | None:
    """The cell's number, with either decimal mark."""
    with suppress(ValueError):
        return float(with_plain_nans(cell).replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    return None


@dataclass
class NumberParser:
    """Reads one file's numbers. The first decimal mark that it meets holds for the whole file."""

    mark: str | None = None

    def find_mark(self, text: str) -> None:
        if self.mark is None and (found := _DECIMAL_MARK.search(text)):
            self.mark = found[1]

    def numbers(self, cells: Sequence[str]) -> list[float]:
        if self.mark is None:
            self.find_mark(" ".join(cells))
        if self.mark != ",":
            try:
                return [*map(float, cells)]
            except ValueError:
                pass
        return [self._number(cell) for cell in cells]

    def _number(self, cell: str) -> float:
        number = parse_float(cell)
        if number is None or ("." if self.mark == "," else ",") in with_plain_nans(cell):
            raise InputError(
                f"{cell[:40]!r} is not a number like the others. "
                "Use one decimal mark throughout, with no units or thousands separators"
            )
        return number


def read_rows(
    lines: Iterator[str], row_format: RowFormat, names: Sequence[str], first_line: int
) -> tuple[Float[np.ndarray, "rows columns"], int]:
    """All rows, and the sum of the count lines among them.

    NumPy parses a chunk at a time. Only a chunk that it refuses is parsed line by line, which
    either copes or names the line, so an error costs little time even in a huge file.
    """
    head = list(islice(lines, _SAMPLE_LINES))
    lines = chain(head, lines)
    _check_coordinates(head, row_format, names)
    chunks, rows, counted = [np.empty((0, row_format.width))], 0, 0
    parser = NumberParser(row_format.decimal_mark)
    while chunk := list(islice(lines, _CHUNK_LINES)):
        values = _parse_quickly(chunk, row_format, parser)
        if values is None:
            values, count = _parse_carefully(chunk, row_format, parser, first_line)
            counted += count
        chunks.append(values)
        rows += len(values)
        check_count(rows)
        first_line += len(chunk)
    return np.concatenate(chunks), counted


def read_declared_rows(
    lines: Iterator[str], types: Sequence[tuple[str, np.dtype]], count: int, first_line: int
) -> Columns:
    """The columns of a body whose names, types and length a header has declared."""
    names = [name for name, _ in types]
    rows, _ = read_rows(lines, RowFormat(len(types)), names, first_line)
    check_promise(count, len(rows))
    values = (as_declared(column, dtype) for column, (_, dtype) in zip(rows.T, types, strict=True))
    return named_columns(names, values)


def _check_coordinates(lines: list[str], row_format: RowFormat, names: Sequence[str]) -> None:
    axes = [index for index, name in enumerate(names) if standard_name(name) in AXES]
    rows = (split_row(line, row_format.delimiter) for line in lines if not is_comment(line))
    whole_rows = (row for row in rows if len(row) >= row_format.width)
    _check_marks_are_decimal([row[index] for row in whole_rows for index in axes if row[index:]])


def _parse_quickly(
    lines: list[str], row_format: RowFormat, parser: NumberParser
) -> Float[np.ndarray, "rows columns"] | None:
    text = "".join(lines)
    plain = with_plain_nans(text)
    parser.find_mark(plain)
    if parser.mark == ",":
        if row_format.delimiter == "," or "." in plain:
            return None
        plain = plain.replace(",", ".")
    if plain != text:
        lines = plain.split("\n")
    with suppress(ValueError), warnings.catch_warnings(action="ignore", category=UserWarning):
        values = np.loadtxt(
            lines,
            delimiter=row_format.delimiter,
            comments=None,
            quotechar='"',
            converters=dict.fromkeys(row_format.text_columns, lambda _: np.nan) or None,
            ndmin=2,
        )
        if values.shape[1] == row_format.width:
            return values
    return None


def _parse_carefully(
    lines: list[str], row_format: RowFormat, parser: NumberParser, first_line: int
) -> tuple[Float[np.ndarray, "rows columns"], int]:
    rows, counted, width = [], 0, row_format.width
    for line_number, line in enumerate(lines, first_line):
        cells = split_row(line, row_format.delimiter)
        if not any(cells) or is_comment(cells[0]):
            continue
        if row_format.counts_allowed and len(cells) == 1 and is_count(cells[0]):
            counted += int(cells[0])
            continue
        if len(cells) < width or any(cells[width:]):
            raise InputError(
                f"line {line_number} has {len(cells)} values where {width} are expected "
                f"({line.strip()[:60]!r}). The file is truncated or damaged, or holds more than "
                "a table of points"
            )
        cells = [
            "nan" if column in row_format.text_columns or cell.lower() in MISSING_VALUES else cell
            for column, cell in enumerate(cells[:width])
        ]
        try:
            rows.append(parser.numbers(cells))
        except InputError as error:
            raise InputError(f"line {line_number}: {error}") from None
    return np.array(rows).reshape(-1, width), counted


def with_plain_nans(text: str) -> str:
    """The text with `nan` and `inf` as Python spells them."""
    if "#" not in text and "(" not in text and "$" not in text:
        return text
    return _MSVC_NON_FINITE.sub(lambda word: "inf" if "INF" in word[0].upper() else "nan", text)


def is_count(text: str) -> bool:
    """Whether it is a whole number from 0 up, and not so long that `int` refuses it."""
    return text.isdecimal() and len(text) <= sys.int_info.str_digits_check_threshold


def ungrouped(count: str) -> str:
    """A header's count without its thousands separators, which cannot be decimal marks there."""
    return re.sub(r"[.,']", "", count) if _GROUPED.fullmatch(count) else count


def _check_marks_are_decimal(coordinates: Sequence[str]) -> None:
    """Among whole numbers, and with no 0,5 or 1,25 to settle it, 1,234 may be a thousand."""
    marked = [cell for cell in coordinates if "." in cell or "," in cell]
    if marked and all(map(_GROUPED.fullmatch, marked)) and any(map(_WHOLE.fullmatch, coordinates)):
        raise InputError(
            f"{marked[0]!r} may mean {marked[0].replace(',', '.')} or {ungrouped(marked[0])}. "
            "Save it without thousands separators, or with decimals on every coordinate"
        )
