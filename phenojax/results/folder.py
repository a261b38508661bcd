"""A results folder that runs add to, without harming what is already there."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from phenojax import io
from phenojax.errors import InputError
from phenojax.io.class_tables import CLASS_TABLE_NAME
from phenojax.io.stamps import stamp_of
from phenojax.results.records import Record, Row, read_organs, read_record, write_record
from phenojax.results.roster import enrol, write_roster

RUN = "run.json"
CLOUD_SHEET, CLOUD_CLASSES = f"clouds/{io.SHEET_NAME}", f"clouds/{CLASS_TABLE_NAME}"
UNTYPED_SHEET = "records/samples.csv"  # the clouds' sheet without what the user typed into it
_TABLES = (
    "plants",
    "organs",
    "series",
    "internodes",
    "groups",
    "miappe_variables",
    "brapi_observations",
)
_OUTPUTS = (
    *(f"{name}.csv" for name in _TABLES),
    "report.html",
    RUN,
    CLOUD_SHEET,
    CLOUD_CLASSES,
    UNTYPED_SHEET,
)
_RECORDS, _DRAFTS = "records", ".drafts"


class ResultsFolder:
    def __init__(self, path: Path, scans: Sequence[io.Scan]) -> None:
        self.path = path
        roster_file = path / _RECORDS / "roster.json"
        roster, names = enrol(roster_file, scans, self._had_bytes_of)
        self.scans = dict(zip(names, scans, strict=True))  # this run's
        self.records = {name: read_record(self.record_file(name)) for name in roster}
        for name, (place, _, _) in list(roster.items()):
            # All that is left of a mistyped name, or of a bad file that was taken away.
            if not (name in self.scans or (path / place).exists() or self._has_result(name)):
                self.record_file(name).unlink(missing_ok=True)
                del roster[name], self.records[name]
        self.crop_boxes = {name: box for name, (_, box, _) in roster.items()}
        self._refuse_overwriting(ours=roster_file.exists())
        write_roster(roster_file, roster)
        shutil.rmtree(path / _DRAFTS, ignore_errors=True)
        (path / _DRAFTS).mkdir(exist_ok=True)
        (path / "clouds").mkdir(exist_ok=True)
        # Its own, as the workers of a killed run may still be writing theirs.
        self.drafts = Path(tempfile.mkdtemp(dir=path / _DRAFTS)).resolve()

    def cloud_file(self, name: str) -> Path:
        return self.path / "clouds" / f"{name}.ply"

    def record_file(self, name: str) -> Path:
        return self.path / _RECORDS / f"{name}.jsonl"

    def is_edited(self, name: str) -> bool:
        record = self.records[name]
        cloud = stamp_of(self.cloud_file(name), record.cloud if record else None)
        return cloud is not None and cloud.digest not in (record.written if record else ())

    def relabel(self, name: str, scan: io.Scan) -> None:
        """Takes the sheet's cells for a scan whose result stands."""
        record = self.records[name]
        assert record is not None
        told = {key: getattr(scan, key) for key in ("file", "cells", "plant", "date")}
        if (relabelled := replace(record, scan=replace(record.scan, **told))) != record:
            self.keep(name, relabelled, read_organs(self.record_file(name)))

    def keep(
        self, name: str, record: Record, organs: Sequence[Row], draft: Path | None = None
    ) -> None:
        """The record comes first: a kill must not leave a cloud of ours that looks corrected."""
        earlier = self.records[name]
        written = earlier.written if earlier else ()
        if draft and self.is_edited(name):
            failure = f"{self.cloud_file(name)}: it was edited during the run. Run again"
            record = Record(record.scan, record.made_by, record.class_table, failure=failure)
            organs, draft = [], None
        if draft and record.cloud:
            written = list(dict.fromkeys([*written, record.cloud.digest]))
        if record.failure and earlier and written:  # the cloud is still the earlier one
            kept = ("made_by", "class_table", "added_classes", "source", "cloud")
            record = replace(record, **{key: getattr(earlier, key) for key in kept})
        self.records[name] = record = replace(record, written=written)
        write_record(self.record_file(name), record, organs)
        if draft:
            draft.replace(self.cloud_file(name))

    def replace_outputs(self, drafts: Path) -> None:
        """Puts the files under `drafts` in place: all of them, or none."""
        names = [name for name in _OUTPUTS if (drafts / name).exists()]
        earlier = self.drafts / "earlier"
        done = []
        try:
            for name in names:
                if (self.path / name).exists():
                    (earlier / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(self.path / name, earlier / name)
            for name in names:
                (drafts / name).replace(self.path / name)
                done.append(name)
        except OSError as error:
            for each in done:
                if (earlier / each).exists():
                    (earlier / each).replace(self.path / each)
                else:
                    (self.path / each).unlink()
            raise InputError(
                f"{self.path / name}: cannot be replaced ({error.strerror}). If it is open in "
                "another program, close it. The earlier tables stand, and running again will "
                "only rewrite them"
            ) from error

    def _has_result(self, name: str) -> bool:
        record = self.records[name]
        return bool(record and (not record.failure or self.cloud_file(name).exists()))

    def _had_bytes_of(self, name: str, scan: io.Scan) -> bool:
        record, stamp = read_record(self.record_file(name)), stamp_of(scan.path)
        return bool(record and record.source and stamp and record.source.digest == stamp.digest)

    def _refuse_overwriting(self, ours: bool) -> None:
        outputs = [self.path / name for name in _OUTPUTS]
        inputs = {scan.path.resolve() for scan in self.scans.values()}
        clouds = (self.path / "clouds").resolve()
        for path in inputs:
            if path.parent == clouds:
                raise InputError(
                    f"{path}: this input lies among the results. Give another --out; or repeat "
                    "the first command, which measures corrected clouds as they are"
                )
        unknown = [self.cloud_file(name) for name in self.scans if not self.records[name]]
        for path in filter(Path.exists, unknown if ours else [*outputs, *unknown]):
            raise InputError(f"{path}: not from an earlier run, so it stays. Give another --out")


@contextmanager
def opened_results(out: str | Path, scans: Sequence[io.Scan]) -> Iterator[ResultsFolder]:
    """Locked against a second run, and checked before any work that nothing is in the way."""
    path = Path(out)
    if path.exists() and not path.is_dir():
        raise InputError(f"{path}: --out must be a folder, and this is a file")
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / ".lock").acquire(blocking=False)
    except Timeout as error:
        raise InputError(
            f"{path}: another run is writing to it. Wait, or give another --out"
        ) from error
    with lock:
        folder = ResultsFolder(path, scans)
        try:
            yield folder
        finally:
            shutil.rmtree(path / _DRAFTS, ignore_errors=True)
