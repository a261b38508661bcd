"""Writing a results folder without harming what is already there."""

import datetime
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from phenojax import __version__, io
from phenojax.errors import InputError
from phenojax.results.tables import Results, ScanResult, cloud_sheet, tabulate

FORMAT_VERSION = 1
_RUN = "run.json"
_TABLES = ("plants.csv", "organs.csv", "series.csv")
_WRITTEN = ".written"  # digests of the clouds as we wrote them, to tell a user's correction


class ResultsFolder:
    def __init__(
        self, path: str | Path, scans: Sequence[io.Scan], table: io.ClassTable, run: dict[str, Any]
    ) -> None:
        """Checks before any work that no input, edited cloud or foreign table is in the way."""
        self.path = Path(path)
        self.clouds = [self.path / "clouds" / name for name in _cloud_names(scans)]
        self._table = table
        self._refuse_overwriting(scans)
        started = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        about = {"format_version": FORMAT_VERSION, "version": __version__, "started": started}
        self._run = about | run
        if not (self.path / _RUN).exists():
            self._write_run()

    def write_cloud(self, path: Path, cloud: io.Cloud) -> None:
        io.write_ply(path, cloud)
        with (path.parent / _WRITTEN).open("a", encoding="ascii") as journal:
            journal.write(_digest(path) + "\n")

    def write_tables(self, scans: Sequence[ScanResult]) -> Results:
        results, columns = tabulate(self.path, scans)
        tables = (results.plants, results.organs, results.series)
        for name, table_columns, rows in zip(_TABLES, columns, tables, strict=True):
            io.write_table(self.path / name, table_columns, rows)
        io.write_table(self.path / "clouds" / io.SHEET_NAME, *cloud_sheet(scans))
        io.write_class_table(self.path / "clouds", self._table)
        self._write_run()
        return results

    def _write_run(self) -> None:
        with io.atomic_write(self.path / _RUN) as stream:
            stream.write(json.dumps(self._run, indent=2).encode() + b"\n")

    def _refuse_overwriting(self, scans: Sequence[io.Scan]) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path}: --out must be a folder, and this is a file")
        tables = [self.path / name for name in _TABLES]
        tables += [self.path / "clouds" / name for name in (io.SHEET_NAME, "classes.csv")]
        inputs = {scan.path.resolve() for scan in scans}
        for path in (*self.clouds, *tables):
            if path.resolve() in inputs:
                raise InputError(f"{path}: this input would be overwritten. Give another --out")
        if not (self.path / _RUN).exists():
            for path in filter(Path.exists, tables):
                raise InputError(
                    f"{path}: not from an earlier run, so it stays. Give another --out"
                )
        journal = self.path / "clouds" / _WRITTEN
        written = set(journal.read_text(encoding="ascii").split()) if journal.exists() else set()
        for path in filter(Path.exists, self.clouds):
            if _digest(path) not in written:
                raise InputError(
                    f"{path}: it was edited, and this run would replace it. Give another --out, "
                    f"or measure the edited clouds with `phenojax measure {path.parent}`"
                )


def _cloud_names(scans: Sequence[io.Scan]) -> list[str]:
    """Each input's stem, numbered only where two collide. Letter case does not tell files apart."""
    stems = [scan.path.stem for scan in scans]
    reserved, taken = {stem.casefold() for stem in stems}, set()
    names = []
    for stem in stems:
        name, number = stem, 1
        while name.casefold() in taken or (number > 1 and name.casefold() in reserved):
            number += 1
            name = f"{stem}_{number}"
        taken.add(name.casefold())
        names.append(f"{name}.ply")
    return names


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
