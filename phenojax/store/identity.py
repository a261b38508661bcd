"""Which record each listed file is of. A scan is known by its bytes, whatever its name."""

import functools
import os
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import basename
from typing import NamedTuple

from phenojax import io
from phenojax.io.formats.annotations import is_annotated_plant
from phenojax.io.stamps import Stamp, stamp_of, stat_of
from phenojax.store.paths import Paths
from phenojax.store.records import ScanRecord


@dataclass
class ListedFile:
    """The rows that name one file. A row that repeats another starts a listing of its own."""

    place: str
    repeat: int
    resolved: Path
    rows: list[io.Scan] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)  # of the rows, among all
    stamp: Stamp | None = None
    name: str = ""  # of its record


class _Way(NamedTuple):
    """Something that a record and a file can have in common."""

    of_record: Callable[[ScanRecord], Hashable]
    of_file: Callable[[ListedFile], Hashable]


_BYTES = _Way(lambda record: _digest(record.stamp), lambda file: _digest(file.stamp))
_OTHER_BYTES = _Way(lambda record: _digest(record.other_stamp), _BYTES.of_file)
_PLACE = _Way(lambda record: record.place, lambda file: file.place)
_REPEAT = _Way(lambda record: record.repeat, lambda file: file.repeat)
_LISTED_AT = _Way(lambda record: record.listed_at, _PLACE.of_file)
_FILE_NAME = _Way(lambda record: basename(record.place), lambda file: basename(file.place))
_FILE_IS_GONE = _Way(lambda record: True, lambda file: not file.stamp)
_BOXES = _Way(
    lambda record: frozenset(plant.box for plant in record.plants),
    lambda file: frozenset(row.crop_box for row in file.rows),
)
_PLANT = _Way(
    lambda record: frozenset(plant.name for plant in record.plants),
    lambda file: frozenset(row.plant for row in file.rows),
)
_ROW = _Way(
    lambda record: frozenset(_described(plant.file, plant.cells) for plant in record.plants),
    lambda file: frozenset(_described(row.file, row.cells) for row in file.rows),
)


def listed_files(
    scans: Sequence[io.Scan], paths: Paths, records: Iterable[ScanRecord]
) -> list[ListedFile]:
    """Only files that are new, moved or changed are read, to hash them."""
    files: dict[Hashable, ListedFile] = {}
    rows: Counter[Hashable] = Counter()
    listings: Counter[str] = Counter()
    resolve = functools.cache(lambda folder: Path(os.path.realpath(folder)))  # it never raises
    for position, scan in enumerate(scans):
        resolved = resolve(scan.path.parent) / scan.path.name
        place, layout = paths.place_of(resolved), repr(scan.layout)
        # A crop box that cannot be read is still no repeat of another.
        box = scan.crop_box or (scan.problem and (scan.cells.get("crop_box"), scan.plant))
        key = place, layout, rows[place, layout, box]
        rows[place, layout, box] += 1
        if key not in files:
            files[key] = ListedFile(place, listings[place], resolved)
            listings[place] += 1
        files[key].rows.append(scan)
        files[key].positions.append(position)

    known = {
        (record.place, stamp.stat): stamp
        for record in records
        for stamp in (record.stamp, record.other_stamp)
        if stamp
    }
    unknown = []
    for file in files.values():
        if not os.path.isdir(file.resolved) or is_annotated_plant(file.resolved):  # noqa: PTH112
            stat = stat_of(file.resolved)
            file.stamp = known.get((file.place, stat or ""))
            unknown += [file] if stat and not file.stamp else []
    with ThreadPoolExecutor() as threads:
        stamps = threads.map(stamp_of, (file.resolved for file in unknown))
        for file, stamp in zip(unknown, stamps, strict=True):
            file.stamp = stamp
    return list(files.values())


def identify(
    files: Sequence[ListedFile],
    records: Mapping[str, ScanRecord],
    is_personal: Callable[[str], bool],
) -> None:
    """Names each file that has a record. `is_personal` says if a record holds a person's work."""
    free = dict(records)

    def pair(candidates: Iterable[str], *ways: _Way) -> None:
        if not (unnamed := [file for file in files if not file.name]):
            return
        waiting: dict[Hashable, deque[str]] = defaultdict(deque)
        for name in (name for name in candidates if name in free):
            waiting[tuple(way.of_record(records[name]) for way in ways)].append(name)
        for file in unnamed:
            if names := waiting.get(tuple(way.of_file(file) for way in ways)):
                file.name = names.popleft()
                del free[file.name]

    twins = _twins_to_use(files, records, is_personal)
    ways = [(_PLACE, _REPEAT), (_PLACE,), (_FILE_NAME, _PLANT), (_FILE_NAME,), (_PLANT,), ()]
    for boxes in ((_BOXES,), ()):  # copies of one scan may each have their own crop boxes
        for way in ways:
            pair(twins, _BYTES, *boxes, *way)

    # What is left was archived, or has new bytes. A record that another scan displaced comes last.
    others = sorted(free, key=lambda name: records[name].other_stamp is not None)
    for way in ways[:2]:
        pair(others, *way)
    places = {file.place for file in files}
    changed = (name for name in others if records[name].corrections and records[name].other_stamp)
    pair((name for name in changed if records[name].place not in places), _OTHER_BYTES)
    # The sheet of an archived scan has moved, or was copied.
    pair(others, _FILE_IS_GONE, _LISTED_AT)
    pair(others, _FILE_IS_GONE, _ROW)


def _twins_to_use(
    files: Sequence[ListedFile],
    records: Mapping[str, ScanRecord],
    is_personal: Callable[[str], bool],
) -> list[str]:
    """Of records with the same bytes, as many as there are such files; a person's work first."""
    wanted = Counter(file.stamp.digest for file in files if file.stamp)
    places = {file.place for file in files if file.stamp}
    archived = {file.place for file in files if not file.stamp}
    twins = defaultdict(list)
    for name, record in records.items():
        if record.stamp and record.stamp.digest in wanted:
            twins[record.stamp.digest].append(name)

    def rank(name: str) -> tuple[bool, bool, bool]:
        place = records[name].place
        return place in archived, not is_personal(name), place not in places

    return [
        name
        for digest, names in twins.items()
        for name in (sorted(names, key=rank) if len(names) > 1 else names)[: wanted[digest]]
    ]


def _described(file: str, cells: Mapping[str, str]) -> Hashable:
    """All that a row says of its plant, apart from how to measure it."""
    settings = set(io.SHEET_COLUMNS) - {"plant", "date"}
    return file, frozenset(item for item in cells.items() if item[1] and item[0] not in settings)


def _digest(stamp: Stamp | None) -> str | None:
    return stamp.digest if stamp else None
