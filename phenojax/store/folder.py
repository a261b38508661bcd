"""A results folder as it stands on disk. Reading it changes nothing."""

import functools
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from phenojax import io
from phenojax.core.cloud import Box
from phenojax.core.errors import InputError
from phenojax.io.stamps import stat_of
from phenojax.store import commits, format_1
from phenojax.store.paths import CLOUD_CLASSES, RUN, Paths
from phenojax.store.records import (
    FORMAT_VERSION,
    Damaged,
    Row,
    ScanRecord,
    read_record,
    refuse_newer,
)

RowKey = tuple[str, Box | None]  # a record's name, and a plant's crop box


class Index(msgspec.Struct):
    """What concerns all scans. Without it, only the rows' order is lost."""

    format_version: int = FORMAT_VERSION
    group_by: list[str] = []
    order: list[RowKey] = []


class Store:
    def __init__(self, path: Path) -> None:
        self.path, self.paths = path, Paths(path.resolve())
        self.records: dict[str, ScanRecord] = {}
        self.damaged: list[str] = []  # the names of records that cannot be read
        self.unsaved: set[str] = set()  # and of those that are not on disk as they are here
        self.unsettled = commits.unsettled(self.paths.records)
        files = {self.paths.records / name for name in listed(self.paths.records)}
        self.is_new = not files
        of_format_1 = []
        for file in sorted(each for each in files | self.unsettled if each.suffix == ".jsonl"):
            content = commits.current(file) if file in self.unsettled else file
            try:
                if record := read_record(content):
                    self.records[file.stem] = self._after_moving(file.stem, record)
                else:
                    of_format_1.append(file.stem)
            except FileNotFoundError:
                continue  # its first commit was cut short
            except Damaged:
                self.damaged.append(file.stem)

        self.from_backup = [
            file.stem
            for file in sorted(files)
            if file.suffix == ".backup" and file.stem not in self.records and self._restore(file)
        ]

        run = self._read_run()
        taken_over = {name for record in self.records.values() for name in record.clouds}
        self.format_1 = of_format_1 = [name for name in of_format_1 if name not in self.records]
        self.migrated = format_1.migrate(self.paths, set(of_format_1) - taken_over, run)
        self.records |= self.migrated.records
        self.unsaved |= self.migrated.records.keys()
        self.damaged += self.migrated.damaged
        self.index = self._read_index(run)

    def listed_classes(self) -> io.ClassTable:
        path = self.path / CLOUD_CLASSES
        return io.read_class_table(path) if path.exists() and path.stat().st_size else {}

    def _restore(self, backup: Path) -> bool:
        """A record that was deleted together with its clouds is meant to be gone."""
        with suppress(Damaged):
            record = read_record(backup)
            if record and any(self.paths.cloud(name).exists() for name in record.clouds):
                self.records[backup.stem] = self._after_moving(backup.stem, record)
                self.damaged = [name for name in self.damaged if name != backup.stem]
                return True
        return False

    def _after_moving(self, name: str, record: ScanRecord) -> ScanRecord:
        """A run may have been killed while it renamed the cloud."""
        if record.moving_to:
            self.unsaved.add(name)
            (old,), new, record.moving_to = record.clouds, record.moving_to, ""
            if self.paths.cloud(new).exists() and not self.paths.cloud(old).exists():
                return record.with_cloud_renamed(old, new)
        return record

    def _read_run(self) -> Row:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads((self.path / RUN).read_bytes()))
        return {}

    def _read_index(self, run: Row) -> Index:
        with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
            content = self.paths.index.read_bytes()
            version = msgspec.json.decode(content, type=dict).get("format_version")
            refuse_newer(self.paths.index, version if isinstance(version, int) else 0)
            return msgspec.json.decode(content, type=Index)
        columns = run.get("group_by") or []
        group_by = list(map(str, columns if isinstance(columns, list) else [columns]))
        return Index(group_by=group_by, order=self.migrated.order)


@contextmanager
def opened_store(out: str | Path) -> Iterator[Store]:
    """Locked against a second run."""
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
        yield Store(path)


def known_scans(out: str | Path) -> Callable[[Path], bool]:
    """Tells, without opening it, whether a file is a scan that the folder has measured."""

    @functools.cache
    def stats() -> set[str]:
        records = Store(Path(out)).records.values()
        return {record.stamp.stat for record in records if record.stamp and record.points}

    return lambda path: stat_of(path) in stats()


def listed(folder: Path) -> list[str]:
    """The names in a folder that may not exist. macOS adds a `._` twin of each on some drives."""
    names = (each.name for each in folder.iterdir()) if folder.is_dir() else ()
    return [name for name in names if not name.startswith("._")]
