"""What people type into a cell: numbers, units, dates, and the ways to say that there is none."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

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
_TIME_OF_DAY = re.compile(r"[T ,]+\d{1,2}:\d\d.*$")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+", re.IGNORECASE)
_PLAIN_FORMATS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
_FORMATS_BY_ORDER = {
    "day first": ("%d %m %Y", "%d %m %y"),
    "month first": ("%m %d %Y", "%m %d %y"),
    "year first": ("%y %m %d",),
}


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


class Unit(NamedTuple):
    base: str  # the unit that our own columns use for this quantity
    factor: float  # how many of those it is


_MM = {"um": 1e-3, "μm": 1e-3, "mm": 1.0, "cm": 10.0, "dm": 100.0, "m": 1000.0, "ft": 304.8}
_MM |= dict.fromkeys(("in", "inch", "inches"), 25.4)
_MM |= {
    f"{prefix}{metre}": mm
    for prefix, mm in (("milli", 1.0), ("centi", 10.0), ("", 1000.0))
    for metre in ("metre", "metres", "meter", "meters")
}
_UNITS = {name: Unit("mm", mm) for name, mm in _MM.items()}
_UNITS |= {f"{name}{n}": Unit(f"mm{n}", mm**n) for name, mm in _MM.items() for n in (2, 3)}
_UNITS |= {f"{sq}{name}": _UNITS[f"{name}2"] for name in _MM for sq in ("sq", "square")}
_UNITS |= {"ml": _UNITS["cm3"], "cc": _UNITS["cm3"], "l": _UNITS["dm3"]}
_UNITS |= dict.fromkeys(("deg", "degree", "degrees"), Unit("deg", 1.0))
_UNITS |= {"percent": Unit("percent", 1.0)}


def unit_named(text: str) -> Unit | None:
    """`cm`, `(cm²)` or `sq cm`, with nothing else."""
    return _UNITS.get("".join(_words(text)))


@lru_cache(maxsize=1024)
def split_name(column: str) -> tuple[str, Unit | None]:
    """`Leaf area (cm²)` is `leafarea` and its unit."""
    words = _words(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", column))
    for start in range(max(1, len(words) - 3), len(words)):
        if unit := _UNITS.get("".join(words[start:])):
            return "".join(words[: start - (words[start - 1] == "in")]), unit
    return "".join(words), None


def split_cell(cell: str) -> tuple[str, Unit | None]:
    """`12,5 cm` is `12,5` and its unit. Any other text comes back whole."""
    parts = re.fullmatch(r"([\W\d]*\d(?:[eE][+-]?\d+)?)\s*([^\d.,].*)", cell)
    if parts and (unit := unit_named(parts[2])) and not re.search(r"[-+?*<>~]", parts[2]):
        return parts[1], unit
    return cell, None


def _words(text: str) -> list[str]:
    text = normalize("NFKC", text).casefold().replace("°", " deg").replace("%", " percent")
    return re.findall(r"[^\W_]+", text)


def date_orders(cells: Iterable[str]) -> set[str]:
    """The orders of day, month and year that fit every all-number date of a column."""
    orders = set(_FORMATS_BY_ORDER)
    for cell in cells:
        orders &= _readings(cell).keys() or orders
    return orders


def parse_date(text: str, orders: set[str]) -> date:
    """The date, if the text and the column's `orders` leave only one reading."""
    if plain := _first_fit(text, _PLAIN_FORMATS):
        return plain
    readings = _readings(text)
    dates = {day for order, day in readings.items() if order in orders} or set(readings.values())
    if len(dates) == 1:
        return dates.pop()
    cause = f"may mean {' or '.join(map(str, sorted(dates)))}" if dates else "is not a date"
    # Which day such a number means depends on the spreadsheet: some count from 1904.
    is_day_number = re.fullmatch(r"[3-5]\d{4}([.,]\d+)?", text)
    hint = ", or give the spreadsheet's column a date format" if is_day_number else ""
    raise InputError(f"{text!r} {cause}. Write it as YYYY-MM-DD{hint}")


def _readings(text: str) -> dict[str, date]:
    fits = {order: _first_fit(text, formats) for order, formats in _FORMATS_BY_ORDER.items()}
    return {order: day for order, day in fits.items() if day}


def _first_fit(text: str, formats: Iterable[str]) -> date | None:
    text = _WEEKDAY.sub("", _TIME_OF_DAY.sub("", in_ascii(text)))
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)(\.0)?$", r"\1 \2 \3", text)
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text)
    words = " ".join(re.findall(r"\d+|(?<![A-Za-z])[A-Za-z]{1,3}", text))  # June becomes Jun
    for pattern in formats:
        with suppress(ValueError):
            return datetime.strptime(words, pattern).date()
    return None
