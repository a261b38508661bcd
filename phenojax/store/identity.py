"""Which record each listed file is of. A scan is known by its bytes, whatever its name."""

import functools
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from phenojax import io
from phenojax.io.annotations import is_annotated_plant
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


def listed_files(
    scans: Sequence[io.Scan], paths: Paths, records: Iterable[ScanRecord]
) -> list[ListedFile]:
    """Only files that are new, moved or changed are read, to hash them."""
    files: dict[Hashable, ListedFile] = {}
    rows: Counter[Hashable] = Counter()
    listings: Counter[str] = Counter()
    resolve = functools.cache(Path.resolve)
    for position, scan in enumerate(scans):
        resolved = resolve(scan.path.parent) / scan.path.name
        place, layout = paths.place_of(resolved), repr(scan.layout)
        key = place, layout, rows[place, layout, scan.crop_box]
        rows[place, layout, scan.crop_box] += 1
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
        if not file.resolved.is_dir() or is_annotated_plant(file.resolved):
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
    paths: Paths,
    is_personal: Callable[[str], bool],
) -> None:
    """Names each file that has a record. `is_personal` says if a record holds a person's work."""
    free = dict(records)

    def pair(
        candidates: Iterable[str],
        of_record: Callable[[ScanRecord], Hashable],
        of_file: Callable[[ListedFile], Hashable],
    ) -> None:
        if not (unnamed := [file for file in files if not file.name]):
            return
        waiting: dict[Hashable, deque[str]] = defaultdict(deque)
        for name in (name for name in candidates if name in free):
            waiting[of_record(records[name])].append(name)
        for file in unnamed:
            if names := waiting.get(of_file(file)):
                file.name = names.popleft()
                del free[file.name]

    twins = _twins_to_use(files, records, is_personal)
    ways: list[tuple[Callable[[ScanRecord], Hashable], Callable[[ListedFile], Hashable]]] = [
        (lambda record: (record.place, record.repeat), lambda file: (file.place, file.repeat)),
        (lambda record: record.place, lambda file: file.place),
        (_plant_and_date, lambda file: (file.rows[0].plant, file.rows[0].date, file.resolved.name)),
        (lambda record: paths.scan_at(record.place).name, lambda file: file.resolved.name),
        (lambda record: record.plants[0].name, lambda file: file.rows[0].plant),
        (lambda record: None, lambda file: None),
    ]
    for of_record, of_file in ways:
        pair(twins, _with_digest(of_record), _with_digest(of_file))

    # What is left was archived, or has new bytes. A record that another scan displaced comes last.
    others = sorted(free, key=lambda name: records[name].other_stamp is not None)
    for of_record, of_file in ways[:2]:
        pair(others, of_record, of_file)
    # The sheet of an archived scan has moved, or was copied. Then the row must be the same.
    pair(
        (
            n
            for n in others
            if records[n].plants[0].name or not paths.scan_at(records[n].place).exists()
        ),
        lambda record: (record.plants[0].file, *_plant_and_date(record)[:2]),
        lambda file: file.stamp or (file.rows[0].file, file.rows[0].plant, file.rows[0].date),
    )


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


def _plant_and_date(record: ScanRecord) -> tuple[Hashable, ...]:
    plant = record.plants[0]
    return plant.name, plant.date, Path(plant.file.replace("\\", "/")).name


def _with_digest(key: Callable) -> Callable:
    return lambda scan: (scan.stamp and scan.stamp.digest, key(scan))
