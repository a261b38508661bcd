"""Numbers as people type them into a table."""

import re
from collections.abc import Iterable

from phenojax.errors import InputError
from phenojax.io.number_rows import MISSING_VALUES

_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.IGNORECASE | re.ASCII)
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}(?P<group>[.,'\s\N{RIGHT SINGLE QUOTATION MARK}])\d{3}((?P=group)\d{3})*"
    r"((?!(?P=group))[.,]\d*)?"
)


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or says so: R writes NA, pandas NaN, and Excel #N/A."""
    return cell.strip().lower() in MISSING_VALUES


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell shows to be decimal, as 0,5 does and 1,234 does not."""
    plain = (cell for cell in cells if _PLAIN.fullmatch(cell) and not _GROUPED.fullmatch(cell))
    return {mark for cell in plain for mark in ".," if mark in cell}


def parse_number(text: str, marks: set[str]) -> float | None:
    """The number, or None for a missing value. `marks` are the known decimal marks."""
    if is_missing(text):
        return None
    number = text.replace("\N{MINUS SIGN}", "-")
    plain, grouped = _PLAIN.fullmatch(number), _GROUPED.fullmatch(number)
    if plain and grouped:
        if marks != {grouped["group"]}:
            whole = number.replace(grouped["group"], "")
            decimal = number.replace(",", ".")
            raise InputError(
                f"{text!r} may mean {decimal} or {whole}. Write it as {decimal}0 or {whole}"
            )
    elif grouped:
        number = number.replace(grouped["group"], "")
    elif not plain:
        raise InputError(
            f"{text!r} is not a number. Give the number alone, or leave the cell empty"
        )
    return float(number.replace(",", "."))
