"""From what the user typed (files, folders, a sheet) to a list of scans."""

import hashlib
import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from phenojax.errors import InputError
from phenojax.io.annotations import is_annotated_plant
from phenojax.io.class_tables import CLASS_TABLE_NAME, read_class_table
from phenojax.io.classes import ClassTable
from phenojax.io.cloud import Cloud
from phenojax.io.layouts import renumbered
from phenojax.io.reading import SCAN_SUFFIXES, read_with_layout
from phenojax.io.sheets import Scan, read_sheet
from phenojax.io.tables import has_column
from phenojax.io.text import holds_points

SHEET_NAME = "samples.csv"

_log = logging.getLogger(__name__)
_SHEET_NAMES = (SHEET_NAME, "samples.xlsx")
_SHARED_SUFFIXES = (".csv", ".tsv", ".txt")  # tables and notes have these too
_MAX_TABLE_BYTES = 2**24
_NAMES_SHOWN = 20


def find_scans(inputs: Sequence[str | Path]) -> list[Scan]:
    """The scans in the given files, folders and sample sheets, in that order.

    A scan that cannot be used has a `problem`. An unusable sheet or `classes.csv`, or a folder
    with no scans, raises `InputError`.
    """
    class_table_in = cache(_class_table_in)
    scans = []
    for given in [inputs] if isinstance(inputs, str | Path) else inputs:
        found, sheet = _expand(given)
        for scan in found:
            if scan.layout.class_names:
                classes: ClassTable | None = renumbered(scan.layout.class_names)
            else:
                classes = class_table_in(scan.path.parent) or (
                    class_table_in(sheet.parent) if sheet else None
                )
            scans.append(replace(scan, classes=classes))
    return _mark_duplicates(scans)


def read_scan(scan: Scan) -> Cloud:
    """The scan's cloud, read as its row says. Its class ids are those of `scan.classes`."""
    if scan.problem:
        raise InputError(scan.problem)
    return read_with_layout(scan.path, scan.layout, scan.classes)


def _expand(given: str | Path) -> tuple[list[Scan], Path | None]:
    """The scans of one input, and the sheet that lists them."""
    path = Path(given)
    if not path.exists():
        return [Scan(path, str(given), problem=f"{given}: no such file or folder")], None
    if not path.is_dir() or is_annotated_plant(path):
        if _is_sheet(path):
            return _sheet_scans(path), path
        return [Scan(path, str(given))], None
    sheets = _named(path, _SHEET_NAMES)
    if len(sheets) > 1:
        raise InputError(f"{path}: it holds {_listed(sheets)}. Give the one to use as the input")
    if sheets:
        scans = _sheet_scans(sheets[0])
        listed = {scan.path.resolve() for scan in scans}
        if unlisted := [file for file in _scans_in(path) if file.resolve() not in listed]:
            _log.warning(
                "%s does not list these, so they are left out: %s", sheets[0], _listed(unlisted)
            )
        return scans, sheets[0]
    if not (files := _scans_in(path)):
        raise InputError(f"{path}: the folder holds no scans ({', '.join(SCAN_SUFFIXES)})")
    return [Scan(file, str(file)) for file in files], None


def _sheet_scans(sheet: Path) -> list[Scan]:
    scans = read_sheet(sheet)
    if missing := [Path(scan.file) for scan in scans if scan.file and not scan.path.exists()]:
        _log.warning("%s lists files that do not exist: %s", sheet, _listed(missing))
    return scans


def _is_sheet(path: Path) -> bool:
    if path.suffix.lower() == ".xlsx" or path.name.lower() in _SHEET_NAMES:
        return True
    return _may_be_table(path) and has_column(path, "file")


def _may_be_table(path: Path) -> bool:
    shared_suffix = path.suffix.lower() in _SHARED_SUFFIXES
    return shared_suffix and path.stat().st_size < _MAX_TABLE_BYTES and not holds_points(path)


def _scans_in(folder: Path) -> list[Path]:
    """A damaged text cloud is among them, so that it fails with its cause."""
    scans: list[Path] = []
    notes: list[Path] = []
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        if path.name.startswith("."):  # macOS leaves a hidden twin of each file on a USB stick
            continue
        if path.is_dir():
            scans += [path] if is_annotated_plant(path) else []
        elif path.suffix.lower() in SCAN_SUFFIXES:
            if not (path.exists() and _may_be_table(path)):
                scans.append(path)
            elif not has_column(path, "file", "plant", "id"):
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
    return sorted(path for path in folder.glob("*") if path.name.lower() in names)


def _class_table_in(folder: Path) -> ClassTable | None:
    tables = _named(folder, (CLASS_TABLE_NAME,))
    return read_class_table(tables[0]) if tables else None


def _listed(paths: Sequence[Path]) -> str:
    more = f" and {len(paths) - _NAMES_SHOWN} more" if len(paths) > _NAMES_SHOWN else ""
    return ", ".join(path.name for path in paths[:_NAMES_SHOWN]) + more


def _mark_duplicates(scans: list[Scan]) -> list[Scan]:
    """Only files that start alike are read in full. Crops of one file are different scans."""
    groups = [[index for index, scan in enumerate(scans) if scan.path.is_file()]]
    for length in (2**16, None):
        alike = defaultdict(list)
        for index in (index for group in groups for index in group):
            alike[_digest(scans[index].path, length) or index, scans[index].crop_box].append(index)
        groups = [group for group in alike.values() if len(group) > 1]
    for first, *repeats in groups:
        for index in repeats:
            scans[index] = replace(scans[index], duplicate_of=scans[first].file)
            if scans[index].path.samefile(scans[first].path):
                _log.warning("%s is listed more than once", scans[index].file)
            else:
                _log.warning("%s is identical to %s", scans[index].file, scans[first].file)
    return scans


def _digest(path: Path, length: int | None) -> bytes | None:
    """None for an empty or unreadable file, which fails with its own message later."""
    try:
        with path.open("rb") as stream:
            if length:
                return (start := stream.read(length)) and hashlib.sha256(start).digest()
            return hashlib.file_digest(stream, "sha256").digest()
    except OSError:
        return None
