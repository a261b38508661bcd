"""Pairing the rows of a table of ruler values with those of a results folder."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from datetime import date
from pathlib import PurePosixPath

from phenojax.core.errors import InputError
from phenojax.io import Table
from phenojax.io.files import composed
from phenojax.io.sheets.cells import names_nothing

# A plant's rows share these. Older results lack some, and crops of one file share the first two.
_PLANT_KEYS = ("file", "cloud", "plant_in_scan", "plant")


class Unmatched(Exception):
    """Why a row of ruler values has no row of results."""


def _path(cell: str) -> PurePosixPath:
    return PurePosixPath(composed(cell).replace("\\", "/").casefold())


def _name_in(cells: Mapping[str, str], column: str) -> str:
    return "" if names_nothing(cell := cells.get(column, "")) else cell


class Matcher:
    """Finds plants by `file` or `plant`. `date` and `plant_in_scan` choose among several."""

    def __init__(self, manual: Table, plants: Table, organs: Table | None) -> None:
        self._manual, self._plants, self._organs = manual, plants, organs
        self._files = _rows_by(plants, lambda cells: composed(cells["file"]))
        self._names = _rows_by(plants, lambda cells: _name_in(cells, "plant"))
        self._path_ends: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self._stem_ends: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for row, cells in enumerate(plants.rows):
            path = _path(cells["file"])
            for start in range(len(path.parts)):
                self._path_ends[path.parts[start:]].append(row)
                self._stem_ends[*path.parts[start:-1], path.stem].append(row)
        self._plants_named: dict[str, set[str]] = defaultdict(set)  # by the ruler table's files
        for cells in manual.rows:
            self._plants_named[cells.get("file", "")].add(_name_in(cells, "plant"))
        shared = set(plants.columns) & set(organs.columns if organs else ())
        self._keys = [name for name in _PLANT_KEYS if name in shared]
        self._organs_of = _rows_by(organs, self._key) if organs else {}
        self._numbered: dict[int, dict[float | None, list[int]]] = {}

    def plant(self, row: int) -> int:
        """The row of `plants.csv` for a row of ruler values."""
        file, name = self._given(row, "file"), self._given(row, "plant")
        if file:
            wanted, found = f"file {file}", self._by_file(file)
            shared = len(found) > 1 or len(self._plants_named[file] - {""}) > 1
            if name and shared and self._has_names():
                wanted += f" with plant {name}"
                found = [at for at in found if self._plants.rows[at]["plant"] == name]
        elif name:  # without a sample sheet, files name the plants
            wanted = f"plant {name}"
            found = self._names.get(name, []) if self._has_names() else self._by_file(name)
        else:
            raise Unmatched("it names no file or plant")
        if (place := self._manual.number(row, "plant_in_scan")) is not None:
            wanted += f" with plant_in_scan {place:g}"
            found = [at for at in found if (self._plants.number(at, "plant_in_scan") or 1) == place]
        if (len(found) > 1 or not file) and self._given(row, "date"):
            days = {at: self._date(at) for at in found}
            if any(days.values()):
                wanted += f" on {(day := self._manual.date(row))}"
                found = [at for at in found if days[at] == day]
        if not found:
            raise Unmatched(f"the results have no {wanted}")
        if len(found) > 1:
            raise Unmatched(self._ambiguity(found, wanted))
        if self._plants.rows[found[0]].get("status") == "failed":
            raise Unmatched(f"the scan of {wanted} failed")
        return found[0]

    def organ(self, row: int, plant: int) -> int:
        """The row of `organs.csv` for a row of ruler values, whose plant is known."""
        instance = self._manual.number(row, "instance")
        if instance is None or self._organs is None:
            raise Unmatched("it names no instance")
        if plant not in self._numbered:
            self._numbered[plant] = defaultdict(list)
            for at in self.organs_of(plant):
                self._numbered[plant][self._organs.number(at, "instance")].append(at)
        file = self._plants.rows[plant]["file"]
        if not (found := self._numbered[plant].get(instance)):
            raise Unmatched(f"{file} has no instance {instance:g}")
        first, *repeats = (self._organs.rows[at] | {"date": ""} for at in found)
        if any(cells != first for cells in repeats):
            raise Unmatched(f"several plants of {file} have an instance {instance:g}")
        return found[0]

    def organs_of(self, plant: int) -> list[int]:
        return self._organs_of.get(self._key(self._plants.rows[plant]), [])

    def _key(self, cells: Mapping[str, str]) -> tuple[str, ...]:
        return tuple(_name_in(cells, name) for name in self._keys)

    def _given(self, row: int, column: str) -> str:
        with self._manual.cell(row, column) as text:
            return "" if names_nothing(text) else text

    def _has_names(self) -> bool:
        return any(self._names)

    def _by_file(self, file: str) -> list[int]:
        """From the strictest reading to the loosest: fewer folders, then no suffix."""
        parts = _path(file).parts
        ends = [parts[start:] for start in range(len(parts))]
        fits = (rows.get(end) for rows in (self._path_ends, self._stem_ends) for end in ends)
        return self._files.get(composed(file)) or next(filter(None, fits), [])

    def _date(self, plant: int) -> date | None:
        with suppress(InputError):  # a row that failed for its date still shows it
            return self._plants.date(plant)
        return None

    def _ambiguity(self, found: list[int], wanted: str) -> str:
        rows = [self._plants.rows[at] for at in found]
        columns = ("file", "plant", "plant_in_scan", "date")
        telling = [name for name in columns if len({cells.get(name) for cells in rows}) > 1]
        things = "scans" if "file" in telling else "plants"
        remedy = f"; give its {' or '.join(telling)} as in plants.csv" if telling else ""
        return f"{len(found)} {things} fit {wanted}{remedy}"


def _rows_by(table: Table, key: Callable[[dict[str, str]], Hashable]) -> dict[Hashable, list[int]]:
    rows = defaultdict(list)
    for row, cells in enumerate(table.rows):
        rows[key(cells)].append(row)
    return rows
