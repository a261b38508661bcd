"""What a run has to do in a results folder. Planning reads, and writes nothing."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from pathlib import Path

import msgspec

from phenojax import io
from phenojax.core.cloud import Box
from phenojax.core.errors import InputError
from phenojax.io.files import folded
from phenojax.io.stamps import Stamp, stamp_of, stat_of
from phenojax.store.arrays import array_file
from phenojax.store.class_list import given_classes, merged_classes, renamed_classes
from phenojax.store.cloud_sheet import Typed, seen_rows, typed_cells
from phenojax.store.folder import RowKey, Store, listed
from phenojax.store.identity import ListedFile, identify, listed_files
from phenojax.store.names import Names, stem_of
from phenojax.store.paths import CLOUD_CLASSES, CLOUD_SHEET, OUTPUTS
from phenojax.store.records import CloudFile, Notice, Plant, Row, ScanRecord, Settings
from phenojax.store.tasks import Listing, Task, same_bytes

_Stamps = dict[str, Stamp | None]
_NOT_THE_USERS = {Path(CLOUD_SHEET).name, Path(CLOUD_CLASSES).name, "thumbs.db", "desktop.ini"}
_DAMAGED = "it is damaged. Its scan is measured again if it is listed; if not, delete this file"


@dataclass(frozen=True)
class Plan:
    tasks: list[Task]
    records: dict[str, ScanRecord]  # those that change without a task: a new name or new cells
    typed: Typed
    dropped: list[str]  # records that another one, or nothing, stands for now
    listings: dict[str, Listing]  # by record
    rows: list[RowKey]  # this run's, in the order given
    notices: list[tuple[str, Notice]]  # for a record, or for none


def plan(store: Store, scans: Sequence[io.Scan], made_by: Row, classes: io.ClassTable) -> Plan:
    """`made_by` names the command, model and methods, and `classes` are what they label."""
    _refuse_another_command(store, made_by)
    typed = typed_cells(store, store.records)
    records = store.records | typed.records
    clouds = {
        name: {
            each: stamp_of(store.paths.cloud(each), f.stamp) for each, f in record.clouds.items()
        }
        for name, record in records.items()
    }
    files = listed_files(scans, store.paths, records.values())
    _refuse_overwriting(store, files)

    def is_personal(name: str) -> bool:
        return _is_personal(records[name], clouds[name])

    identify(files, records, is_personal)
    dropped, notices = _set_aside(store, files, records, clouds)
    unknown = _unknown_files(store)
    _follow_renamed_clouds(store, files, records, clouds, unknown)
    names = _name_new_scans(store, files, records, clouds, unknown)

    listings: dict[str, Listing] = {}
    rows: dict[int, RowKey] = {}
    for file in files:
        notices += _copied_for_another(store, records[file.name], file)
        records[file.name], listings[file.name] = _take_rows(records[file.name], file)
        keys = ((file.name, box) for box in listings[file.name].boxes)
        rows |= dict(zip(file.positions, keys, strict=True))

    listed_classes = store.listed_classes()
    present = {*listed(store.paths.arrays), *listed(store.paths.previews)}
    tasks, changed, staying = [], {}, []
    for name, record in records.items():
        record = _restamped(record, clouds[name])
        lost = _lost(store, record, present)
        task = Task(
            name,
            record,
            listings.get(name) or _for_its_points(store, record, lost),
            clouds[name],
            made_by,
            listed_classes,
            store.paths,
            lost,
        )
        if task.has_work:
            is_in_the_way = any(clouds[name].values()) and is_personal(name)
            tasks.append(replace(task, spare_name=names.take(name)) if is_in_the_way else task)
        elif record != typed.records.get(name, store.records[name]):
            changed[name] = record
        staying += [p for p in record.plants if p.correction or not task.is_stale(p)]
    merged_classes([*given_classes(staying), classes])

    damaged = (store.path / "records" / f"{name}.jsonl" for name in store.damaged)
    notices += [("", Notice("", f"{path}: {_DAMAGED}")) for path in damaged]
    notices += [("", each) for each in renamed_classes(staying, listed_classes)]
    notices += [*typed.notices, *_unused_files(store, unknown, records, clouds)]
    in_order = [rows[position] for position in sorted(rows)]
    return Plan(tasks, changed, typed, dropped, listings, in_order, notices)


def _refuse_another_command(store: Store, made_by: Row) -> None:
    for record in store.records.values():
        for made in (plant.result or plant.correction for plant in record.plants):
            if made and made.made_by["command"] != made_by["command"]:
                raise InputError(
                    f"{store.path}: it holds the results of `{made.made_by['command']}`, which "
                    "this run would replace. Give another --out"
                )


def _refuse_overwriting(store: Store, files: Sequence[ListedFile]) -> None:
    for file in files:
        is_link = file.stamp and file.resolved.is_symlink()
        path = file.resolved.resolve() if is_link else file.resolved
        if path.parent == store.paths.clouds:
            raise InputError(
                f"{path}: this input lies among the results. Give another --out; or repeat the "
                "first command, which measures corrected clouds as they are"
            )
    for path in (store.path / name for name in OUTPUTS if store.is_new):
        if path.exists():
            raise _in_the_way(path)


def _in_the_way(path: Path) -> InputError:
    return InputError(f"{path}: not from an earlier run, so it stays. Give another --out")


def _is_personal(record: ScanRecord, clouds: _Stamps) -> bool:
    """Whether it holds a person's work, or a cloud of it may."""
    stamps = ((now, record.clouds[name].stamp) for name, now in clouds.items() if now)
    return (record.is_personal and any(clouds.values())) or not all(starmap(same_bytes, stamps))


def _set_aside(
    store: Store,
    files: Sequence[ListedFile],
    records: dict[str, ScanRecord],
    clouds: dict[str, _Stamps],
) -> tuple[list[str], list[tuple[str, Notice]]]:
    """Takes out the unlisted records that would count a plant twice, or that hold nothing."""
    at_place = {file.place: file for file in files if file.stamp}
    marks: dict[str, set[Box | str | None]] = defaultdict(set)  # crop boxes and plants' names
    for file in at_place.values():
        assert file.stamp is not None
        marks[file.stamp.digest] |= {row.crop_box for row in file.rows}
        marks[file.stamp.digest] |= {row.plant for row in file.rows if row.plant}
    dropped, notices = [], []
    for name in sorted(records.keys() - {file.name for file in files}):
        record = records[name]
        digest, successor = record.stamp.digest if record.stamp else "", at_place.get(record.place)
        if successor and not same_bytes(successor.stamp, record.stamp):
            records[name] = msgspec.structs.replace(record, other_stamp=successor.stamp)
        if _is_personal(record, clouds[name]):
            continue
        plant, cause = record.plants[0], ""
        if not any(each.result for each in record.plants):
            if not (successor or digest in marks) and stat_of(store.paths.scan_at(record.place)):
                continue
        elif all({p.box, p.name or p.box} & marks.get(digest, set()) for p in record.plants):
            cause = "a listed row has the same scan"
        elif successor and (plant.name, plant.date) == (
            successor.rows[0].plant,
            successor.rows[0].date,
        ):
            cause = "another scan has taken its name"
        else:
            continue
        dropped.append(name)
        del records[name]
        if cause:
            notices.append(("", Notice("", f"{plant.file}: its earlier row goes, since {cause}")))
    return dropped, notices


def _unknown_files(store: Store) -> dict[str, str]:
    """Those in `clouds/` that no record has, by their folded names."""
    known = {folded(f"{name}.ply") for each in store.records.values() for name in each.clouds}
    known |= _NOT_THE_USERS
    names = {
        folded(name): name
        for name in listed(store.paths.clouds)
        if not name.startswith((".", "~$"))
    }
    return {key: name for key, name in names.items() if key not in known}


def _follow_renamed_clouds(
    store: Store,
    files: Sequence[ListedFile],
    records: dict[str, ScanRecord],
    clouds: dict[str, _Stamps],
    unknown: dict[str, str],
) -> None:
    """A cloud that the user renamed together with its scan has not been deleted."""
    for file in (file for file in files if file.name and records[file.name].place != file.place):
        gone = [name for name, now in clouds[file.name].items() if not now]
        if len(gone) == 1 and (key := folded(f"{stem_of(file.resolved)}.ply")) in unknown:
            new = Path(unknown.pop(key)).stem
            records[file.name] = records[file.name].with_cloud_renamed(gone[0], new)
            del clouds[file.name][gone[0]]
            clouds[file.name][new] = stamp_of(store.paths.cloud(new))


def _name_new_scans(
    store: Store,
    files: Sequence[ListedFile],
    records: dict[str, ScanRecord],
    clouds: dict[str, _Stamps],
    unknown: dict[str, str],
) -> Names:
    """Gives each a record. One whose record was lost gets its cloud back."""
    new = [file for file in files if not file.name]
    once_ours = {folded(f"{name}.ply") for name in store.damaged}
    if new and unknown:
        once_ours |= {folded(file) for file, _ in seen_rows(store)}
    foreign = {
        key.removesuffix(".ply") for key in unknown.keys() - once_ours if key.endswith(".ply")
    }
    ours = [name for key, record in store.records.items() for name in (key, *record.clouds)]
    ours += [name for record in records.values() for name in record.clouds]
    names = Names(ours, [*(stem_of(file.resolved) for file in files), *foreign])
    for file in new:
        name = file.name = names.take(stem_of(file.resolved))
        records[name], clouds[name] = ScanRecord(file.place, file.stamp), {}
        if folded(name) in foreign:
            raise _in_the_way(store.path / "clouds" / unknown[folded(f"{name}.ply")])
        if unknown.get(folded(f"{name}.ply")) == f"{name}.ply":
            del unknown[folded(f"{name}.ply")]
            records[name].clouds[name] = CloudFile(None, saved=True)
            clouds[name][name] = stamp_of(store.paths.cloud(name))
    names.reserve(key.removesuffix(".ply") for key in unknown)
    return names


def _copied_for_another(
    store: Store, record: ScanRecord, file: ListedFile
) -> list[tuple[str, Notice]]:
    """A copy takes over its scan's row. Under another plant or date, it may be the wrong file."""
    if record.place == file.place or not file.stamp:
        return []
    earlier, row = record.plants[0], file.rows[0]
    pairs = (earlier.name, row.plant), (earlier.date, row.date)
    if len(record.plants) > 1 or all(old in (None, new) for old, new in pairs):
        return []
    if not same_bytes(stamp_of(store.paths.scan_at(record.place), record.stamp), file.stamp):
        return []
    was = " on ".join(str(old) for old, _ in pairs if old)
    text = f"{row.file} is a copy of {earlier.file}, and replaces the row that was {was}"
    return [(file.name, Notice("", f"{text}. If that is another plant or date, check the file"))]


def _take_rows(record: ScanRecord, file: ListedFile) -> tuple[ScanRecord, Listing]:
    """A row continues the plant with its very crop box. Any other starts as a new plant."""
    plants = {plant.box: plant for plant in record.plants}
    unlisted = {box: plants[box] for box in plants.keys() - {row.crop_box for row in file.rows}}
    has_scan = same_bytes(file.stamp, record.stamp)
    is_there, first = bool(file.stamp) or file.place == record.place, file.rows[0]
    listing = Listing(first.path, file.resolved, file.stamp, first.missing)
    for row in file.rows:
        box, settings = row.crop_box, Settings.of(row)
        if row.problem and box not in plants:
            box = _likely_box(row, unlisted)
            unlisted.pop(box, None)
        if row.problem and box in listing.boxes:  # it needs a row of its own, and has no place
            box = ((len(listing.boxes), 0.0, 0.0),) * 2
            settings = msgspec.structs.replace(settings, crop_box=box)
        earlier = plants.get(box) or Plant(row.file, settings)
        if row.problem:
            settings, listing.problems[box] = earlier.settings, row.missing or row.problem
        elif earlier.result and not has_scan and (not file.stamp or record.corrections):
            # The stored points have been read already, and `classes.csv` may have left with them.
            kept = {"layout": earlier.settings.layout, "classes": earlier.settings.classes}
            settings = msgspec.structs.replace(settings, **kept)
        plants[box] = msgspec.structs.replace(
            earlier,
            file=row.file,
            settings=settings,
            cells=row.cells,
            name=row.plant,
            date=row.date,
        )
        listing.boxes.append(box)
    for box, plant in unlisted.items():
        if not (plant.result or plant.cloud or plant.correction):
            del plants[box]
        elif record.place != file.place:
            plants[box] = msgspec.structs.replace(plant, file=first.file)
    return msgspec.structs.replace(
        record,
        place=file.place if is_there else record.place,
        listed_at="" if is_there else file.place,
        repeat=file.repeat,
        stamp=file.stamp if has_scan else record.stamp,
        other_stamp=None if has_scan else file.stamp or record.other_stamp,
        plants=list(plants.values()),
    ), listing


def _likely_box(row: io.Scan, unlisted: dict[Box | None, Plant]) -> Box | None:
    """A row with a bad cell replaces nothing, but its message belongs on its plant's row."""
    alike = [box for box, plant in unlisted.items() if plant.name == row.plant]
    return alike[0] if len(alike) == 1 else row.crop_box


def _for_its_points(store: Store, record: ScanRecord, lost: frozenset[str]) -> Listing | None:
    """An unlisted scan is read too, if its record has no points and its file is still there."""
    if record.clouds and (not record.points or record.points in lost):
        path = store.paths.scan_at(record.place)
        if same_bytes(stamp := stamp_of(path, record.stamp), record.stamp):
            return Listing(path, path, stamp, None)
    return None


def _restamped(record: ScanRecord, clouds: _Stamps) -> ScanRecord:
    """A cloud that was only touched or copied is hashed once, and not on every run."""
    touched = {
        name: msgspec.structs.replace(file, stamp=clouds[name])
        for name, file in record.clouds.items()
        if file.stamp != clouds[name] and same_bytes(file.stamp, clouds[name])
    }
    return msgspec.structs.replace(record, clouds=record.clouds | touched) if touched else record


def _lost(store: Store, record: ScanRecord, present: set[str]) -> frozenset[str]:
    results, paths = [plant.result for plant in record.plants if plant.result], store.paths
    return frozenset(
        [array for array in record.arrays() if array_file(array) not in present]
        + [each.id for each in results if paths.preview(each.id).name not in present]
        + [
            each.id
            for each in results
            if each.has_graph and paths.graph(each.id).name not in present
        ]
    )


def _unused_files(
    store: Store,
    unknown: dict[str, str],
    records: dict[str, ScanRecord],
    clouds: dict[str, _Stamps],
) -> list[tuple[str, Notice]]:
    """A file beside a cloud, with a name that starts like it, may be its correction."""
    if not unknown:
        return []
    owners = {folded(each): name for name in records for each in (*records[name].clouds, name)}
    notices = []
    for key, file in unknown.items():
        starts = (key[: end.start()] for end in reversed([*re.finditer(r"[\W_]", key)]))
        name = next((owners[start] for start in starts if start in owners), "")
        shown = f"clouds/{io.valid_text(file)} is not used"
        if not name:
            notices.append(("", Notice("", f"{shown}: no plant has a cloud of that name")))
            continue
        stamp = stamp_of(store.paths.clouds / file)
        if not any(same_bytes(stamp, each) for each in clouds[name].values()):
            text = f"{shown}. If it is a correction, save it over this row's cloud. If not, move it"
            notices.append((name, Notice("edit_not_used", f"{text} out of clouds/")))
    return notices
