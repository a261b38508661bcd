"""Numbers as people type them into a table, and the ways to say that there is none."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from phenojax.core.errors import InputError
from phenojax.io.formats.number_rows import MISSING_VALUES

_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.IGNORECASE | re.ASCII)
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}(?P<group>[.,'\s\N{RIGHT SINGLE QUOTATION MARK}])\d{3}((?P=group)\d{3})*"
    r"((?!(?P=group))(?P<decimal>[.,])\d*)?"
)
# As R, pandas and people write it; then Excel's #N/A in its languages.
_NOT_AVAILABLE = {"", "NA", "na", "N/A", "n/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NaT"}
_NOT_AVAILABLE |= {"#N/A", "#NV", "#N/D", "#N/B", "#YOK", "#SAKNAS!", "#I/T", "#Н/Д"}  # noqa: RUF001
_NO_VALUE = MISSING_VALUES | {".", "--", "\N{EN DASH}", "\N{EM DASH}"}
_SPREADSHEET_ERROR = re.compile(r"#[^\s\d]\S*[!?]|Err:\d{3}")
# Chinese and Japanese keyboards type full-width digits.
_TO_ASCII = {0xFF00 + n: 0x20 + n for n in range(1, 95)} | {ord("\N{MINUS SIGN}"): ord("-")}


class Marks(NamedTuple):
    """The marks that cells show to be decimal, and to group digits."""

    decimal: frozenset[str] = frozenset()
    group: frozenset[str] = frozenset()


def is_missing(cell: str) -> bool:
    """Whether a label, such as a genotype, is empty, NA or a spreadsheet's error.

    `none`, `null`, `-` and `Na` are labels: each can be a treatment or a genotype.
    """
    return cell.strip() in _NOT_AVAILABLE or bool(_SPREADSHEET_ERROR.fullmatch(cell.strip()))


def is_blank(cell: str) -> bool:
    """Whether a number, a date or a setting is left out. An error such as #DIV/0! is not."""
    return cell in _NOT_AVAILABLE or cell.lower() in _NO_VALUE


def names_nothing(cell: str) -> bool:
    """Whether a cell that should name a plant or a file does not."""
    return is_missing(cell) or is_blank(cell)


def in_ascii(text: str) -> str:
    return text.translate(_TO_ASCII)


def marks_shown(cells: Iterable[str]) -> Marks:
    """0,5 shows a decimal mark, and 1.234,5 shows both. 1,234 shows neither."""
    decimal, group = set(), set()
    for cell in map(in_ascii, cells):
        plain, grouped = _PLAIN.fullmatch(cell), _GROUPED.fullmatch(cell)
        if plain and not grouped:
            decimal |= {mark for mark in ".," if mark in cell}
        elif grouped and not plain:
            decimal |= set(grouped["decimal"] or "")
            group |= {grouped["group"]} & set(".,")
    return Marks(frozenset(decimal), frozenset(group))


def parse_number(text: str, marks: Marks) -> float | None:
    """The number, or None for a blank. `marks` settle what 1,234 means."""
    if is_blank(text):
        return None
    number = in_ascii(text)
    plain, grouped = _PLAIN.fullmatch(number), _GROUPED.fullmatch(number)
    if not plain and not grouped:
        raise InputError(
            f"{text!r} is not a number. Give the number alone, or leave the cell empty"
        )
    if grouped:
        mark = grouped["group"]
        whole, decimal = number.replace(mark, ""), number.replace(",", ".")
        if not plain or (marks.group == {mark} and mark not in marks.decimal):
            number = whole
        elif marks.decimal != {mark} or mark in marks.group:
            raise InputError(
                f"{text!r} may mean {decimal} or {whole}. Write it as {decimal}0 or {whole}"
            )
    return float(number.replace(",", "."))
