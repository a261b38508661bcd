"""Finding a table's header among titles and notes, and naming its columns."""

import re
from collections.abc import Collection, Sequence
from unicodedata import normalize

from phenojax.core.errors import InputError
from phenojax.io.sheets.grids import Row

_BYTE_ORDER_MARK_IN_R = re.compile(r"^(ï\.\.|X\.\.\.|X\.U\.FEFF\.)")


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
