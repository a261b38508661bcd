"""From what the user typed (files, folders, a sheet) to a list of scans."""

import logging
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from phenojax.core.classes import ClassTable
from phenojax.core.cloud import Cloud
from phenojax.core.errors import InputError
from phenojax.io.files import FileFinder, expand_wildcards, valid_text
from phenojax.io.formats.annotations import is_annotated_plant
from phenojax.io.formats.layouts import renumbered
from phenojax.io.formats.reading import SCAN_SUFFIXES, read_with_layout
from phenojax.io.formats.text import holds_points
from phenojax.io.sheets.class_tables import CLASS_TABLE_NAME, read_class_table
from phenojax.io.sheets.grids import OTHER_WORKBOOK_SUFFIXES, WORKBOOK_SUFFIXES
from phenojax.io.sheets.sample_sheet import Scan, read_sheet
from phenojax.io.sheets.tables import FILE_COLUMNS, has_column

SHEET_NAME = "samples.csv"

_log = logging.getLogger(__name__)
_SHEET_NAMES = (SHEET_NAME, "samples.xlsx")
_SHARED_SUFFIXES = (".csv", ".tsv", ".txt")  # tables and notes have these too
_WORKBOOKS = (*WORKBOOK_SUFFIXES, *OTHER_WORKBOOK_SUFFIXES)
_MAX_TABLE_BYTES = 2**24
_NAMES_SHOWN = 20


def find_scans(
    inputs: Sequence[str | Path],
    unused: Collection[str] = (),
    *,
    is_scan: Callable[[Path], bool] = lambda path: False,
) -> list[Scan]:
    """The scans in the given files, folders, wildcards and sample sheets, in that order.

    A scan with a bad cell has a `problem`, and one without a file is `missing`. An unusable sheet
    or `classes.csv`, or a folder with no scans, raises `InputError`.

    Args:
        inputs: Files, folders and sheets.
        unused: Sheet columns that the caller has no use for. They only pass through, as text.
            With `class_names` among them, `classes.csv` is not read either.
        is_scan: Whether a text file is already known to be a cloud, which saves opening it.
    """
    finder, class_table_in = FileFinder(), cache(_class_table_in)
    scans = []
    for name, path in _paths([inputs] if isinstance(inputs, str | Path) else inputs, finder):
        if path is None:
            scans.append(Scan(Path(name), name, missing=f"{name}: no such file or folder"))
            continue
        if sheet := _sheet_of(path, is_scan):
            found = read_sheet(sheet, unused, finder)
            _warn_of_gaps(sheet, found, path, is_scan)
        elif path.is_dir() and not is_annotated_plant(path):
            found = [Scan(file, valid_text(str(file))) for file in _scans_in(path, is_scan)]
            if not found:
                raise InputError(f"{path}: the folder holds no scans ({', '.join(SCAN_SUFFIXES)})")
            _warn_of_misnamed_sheets(path, is_scan)
        else:
            found = [Scan(path, name)]
        for scan in found:
            classes: ClassTable | None = None
            if scan.layout.class_names:
                classes = renumbered(scan.layout.class_names)
            elif "class_names" not in unused:
                classes = class_table_in(scan.path.parent) or (
                    class_table_in(sheet.parent) if sheet else None
                )
            scans.append(replace(scan, classes=classes) if classes else scan)
    return scans


def read_scan(scan: Scan) -> Cloud:
    """The scan's cloud, read as its row says. Its class ids are those of `scan.classes`."""
    if message := scan.missing or scan.problem:
        raise InputError(message)
    return read_with_layout(scan.path, scan.layout, scan.classes)


def _paths(inputs: Sequence[str | Path], finder: FileFinder) -> Iterator[tuple[str, Path | None]]:
    """Each input's name, and its path if it exists."""
    for given in map(str, inputs):
        path = finder.find(Path(given))
        if not path and (matches := expand_wildcards(given)):
            yield from ((valid_text(match), Path(match)) for match in matches)
        else:
            yield valid_text(given), path


def _sheet_of(path: Path, is_scan: Callable[[Path], bool]) -> Path | None:
    """The sheet that the input is, or that it holds."""
    if not path.is_dir():
        return path if _is_sheet(path, is_scan) else None
    sheets = [] if is_annotated_plant(path) else _named(path, _SHEET_NAMES)
    if len(sheets) > 1:
        raise InputError(f"{path}: it holds {_listed(sheets)}. Give the one to use as the input")
    return sheets[0] if sheets else None


def _warn_of_gaps(
    sheet: Path, scans: Sequence[Scan], given: Path, is_scan: Callable[[Path], bool]
) -> None:
    if missing := [Path(scan.file) for scan in scans if scan.missing]:
        _log.warning("%s lists files that do not exist: %s", sheet, _listed(missing))
    if given.is_dir():
        listed = {_identity(path) for path in (sheet, *(scan.path for scan in scans))}
        if unlisted := _scans_in(given, is_scan, skip=lambda path: _identity(path) in listed):
            _log.warning(
                "%s does not list these, so they are left out: %s", sheet, _listed(unlisted)
            )


def _warn_of_misnamed_sheets(folder: Path, is_scan: Callable[[Path], bool]) -> None:
    """Such as `samples.csv.csv`, `samples (1).xlsx` or `samples.ods`."""
    for path in sorted(folder.iterdir()):
        if path.name.lower().startswith("sample") and _is_sheet(path, is_scan):
            message = "%s is not used. If it is the sample sheet, save it as %s"
            _log.warning(message, valid_text(str(path)), " or ".join(_SHEET_NAMES))


def _identity(path: Path) -> object:
    """The same for every way to spell one file's path."""
    with suppress(OSError, ValueError):
        if (status := path.stat()).st_ino:  # some network drives number no file
            return status.st_dev, status.st_ino
    return path.absolute()


def _is_sheet(path: Path, is_scan: Callable[[Path], bool]) -> bool:
    if path.suffix.lower() in _WORKBOOKS or path.name.lower() in _SHEET_NAMES:
        return True
    return _may_be_table(path, is_scan) and has_column(path, *FILE_COLUMNS)


def _may_be_table(path: Path, is_scan: Callable[[Path], bool]) -> bool:
    if path.suffix.lower() not in _SHARED_SUFFIXES or is_scan(path) or not path.exists():
        return False
    return path.stat().st_size < _MAX_TABLE_BYTES and not holds_points(path)


def _scans_in(
    folder: Path,
    is_scan: Callable[[Path], bool],
    skip: Callable[[Path], bool] = lambda path: False,
) -> list[Path]:
    """A damaged text cloud is among them, so that it fails with its cause."""
    scans: list[Path] = []
    notes: list[Path] = []
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        # macOS leaves a hidden twin of each file on a USB stick.
        if path.name.startswith(".") or path.name.lower() == CLASS_TABLE_NAME or skip(path):
            continue
        if path.is_dir():
            scans += [path] if is_annotated_plant(path) else []
        elif path.suffix.lower() in SCAN_SUFFIXES:
            if not _may_be_table(path, is_scan):
                scans.append(path)
            elif not has_column(path, *FILE_COLUMNS, "plant", "id"):
                (notes if _is_mostly_words(path) else scans).append(path)
    if notes:
        _log.warning("%s: these hold no points, so they are left out: %s", folder, _listed(notes))
    return scans


def _is_mostly_words(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as stream:
        start = stream.read(2**12)
        return len(re.findall(rb"[A-Za-z]", start)) > len(re.findall(rb"\d", start))
    return False


def _named(folder: Path, names: Sequence[str]) -> list[Path]:
    """In any letter case, as on Windows and macOS."""
    with suppress(OSError, ValueError):
        return sorted(path for path in folder.iterdir() if path.name.lower() in names)
    return []


def _class_table_in(folder: Path) -> ClassTable | None:
    tables = _named(folder, (CLASS_TABLE_NAME,))
    return read_class_table(tables[0]) if tables else None


def _listed(paths: Sequence[Path]) -> str:
    more = f" and {len(paths) - _NAMES_SHOWN} more" if len(paths) > _NAMES_SHOWN else ""
    return ", ".join(valid_text(path.name) for path in paths[:_NAMES_SHOWN]) + more
