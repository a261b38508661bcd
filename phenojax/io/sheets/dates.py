"""Dates as people and spreadsheets spell them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime

from phenojax.core.errors import InputError
from phenojax.io.sheets.numbers import in_ascii

_TIME_OF_DAY = re.compile(r"[T ,]+\d{1,2}:\d\d.*$")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+", re.IGNORECASE)
_PLAIN_FORMATS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
_FORMATS_BY_ORDER = {
    "day first": ("%d %m %Y", "%d %m %y"),
    "month first": ("%m %d %Y", "%m %d %y"),
    "year first": ("%y %m %d",),
}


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
