"""Pairing the rows of a table of ruler values with those of a results folder."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import PurePosixPath
from unicodedata import normalize

from phenojax.io import Table


class Unmatched(Exception):
    """Why a row of ruler values has no row of results."""


def _composed(cell: str) -> str:
    """macOS spells the accents in file names apart from their letters."""
    return normalize("NFC", cell)


def _file_name(cell: str) -> str:
    return PurePosixPath(_composed(cell).replace("\\", "/")).name.casefold()


# From the strictest reading of a file's name to the loosest: as ours, then as the ruler table's.
_FILE_SPELLINGS: tuple[tuple[Callable[[str], str], Callable[[str], str]], ...] = (
    (_composed, _composed),
    (_file_name, _file_name),
    (lambda cell: PurePosixPath(_file_name(cell)).stem, _file_name),
)


class Matcher:
    """Finds scans by `file`, or else by `plant` and, if it is given, `date`."""

    def __init__(self, manual: Table, plants: Table, organs: Table | None) -> None:
        self._manual, self._plants = manual, plants
        self._files = [_rows_by(plants, "file", ours) for ours, _ in _FILE_SPELLINGS]
        self._names = _rows_by(plants, "plant", _composed)
        self._organs: dict[tuple[str, float | None], int] = {}
        if organs is not None:
            keys = zip(
                (row["file"] for row in organs.rows), organs.numbers("instance"), strict=True
            )
            self._organs = {key: row for row, key in enumerate(keys)}

    def scan(self, row: int) -> int:
        """The row of `plants.csv` for a row of ruler values."""
        cells = self._manual.rows[row]
        if file := cells.get("file"):
            wanted = f"file {file}"
            tries = zip(self._files, _FILE_SPELLINGS, strict=True)
            found = next(filter(None, (rows.get(theirs(file)) for rows, (_, theirs) in tries)), [])
        elif plant := cells.get("plant"):
            wanted, found = f"plant {plant}", self._names.get(_composed(plant), [])
            if "plant" not in self._plants.columns:  # without a sample sheet, files name the plants
                found = self._files[-1].get(_file_name(plant), [])
            if cells.get("date") and "date" in self._plants.columns:
                day = self._manual.date(row)
                wanted += f" on {day}"
                found = [scan for scan in found if self._plants.date(scan) == day]
        else:
            raise Unmatched("it names no file or plant")
        if not found:
            raise Unmatched(f"the results have no {wanted}")
        if len(found) > 1:
            raise Unmatched(f"{len(found)} scans fit {wanted}; give the file as in plants.csv")
        if self._plants.rows[found[0]].get("status") == "failed":
            raise Unmatched(f"the scan of {wanted} failed")
        return found[0]

    def organ(self, row: int, scan: int) -> int:
        """The row of `organs.csv` for a row of ruler values, whose scan is known."""
        instance = self._manual.number(row, "instance")
        if instance is None:
            raise Unmatched("it names no instance")
        file = self._plants.rows[scan]["file"]
        if (file, instance) not in self._organs:
            raise Unmatched(f"{file} has no instance {instance:g}")
        return self._organs[file, instance]


def _rows_by(table: Table, column: str, spelling: Callable[[str], str]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, cells in enumerate(table.rows):
        rows[spelling(cells.get(column, ""))].append(row)
    return rows
