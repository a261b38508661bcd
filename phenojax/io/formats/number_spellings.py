"""Numbers as programs print them, which depends on the computer's language and its C library."""

import re
from collections.abc import Sequence

from phenojax.core.errors import InputError

# Microsoft's NaN and infinity. It rounds them like digits, so 1.#INF with two decimals is 1.#J.
_MSVC_NON_FINITE = re.compile(
    r"(?<![\w.])(1[.,](#[IJQRST][A-Z]{0,3}0*|\$)(e\+0+)?|nan\((ind|snan)\))(?![\w!])", re.IGNORECASE
)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,']\d{3})+")
_WHOLE = re.compile(r"[+-]?[1-9]\d{0,2}")


def with_plain_nans(text: str) -> str:
    """The text with `nan` and `inf` as Python spells them."""
    if "#" not in text and "(" not in text and "$" not in text:
        return text
    return _MSVC_NON_FINITE.sub(lambda word: "inf" if "INF" in word[0].upper() else "nan", text)


def ungrouped(count: str) -> str:
    """A header's count without its thousands separators, which cannot be decimal marks there."""
    return re.sub(r"[.,']", "", count) if _GROUPED.fullmatch(count) else count


def check_marks_are_decimal(coordinates: Sequence[str]) -> None:
    """Among whole numbers, and with no 0,5 or 1,25 to settle it, 1,234 may be a thousand."""
    marked = [cell for cell in coordinates if "." in cell or "," in cell]
    if marked and all(map(_GROUPED.fullmatch, marked)) and any(map(_WHOLE.fullmatch, coordinates)):
        raise InputError(
            f"{marked[0]!r} may mean {marked[0].replace(',', '.')} or {ungrouped(marked[0])}. "
            "Save it without thousands separators, or with decimals on every coordinate"
        )
