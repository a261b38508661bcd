"""All that a run changes in a results folder. A kill at any step leaves a folder that opens."""

import re
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec

from phenojax import io
from phenojax.core.errors import InputError
from phenojax.io.files import folded
from phenojax.io.stamps import Stamp, stamp_of, stat_of
from phenojax.store import commits, format_1
from phenojax.store.arrays import array_file
from phenojax.store.cloud_sheet import Typed, typed_cells
from phenojax.store.folder import RowKey, Store, listed
from phenojax.store.names import Names, fits, stem_of
from phenojax.store.paths import CLOUD_SHEET, OUTPUTS
from phenojax.store.planning import Plan
from phenojax.store.records import CloudFile, Row, ScanRecord, encode_record, read_organs
from phenojax.store.tasks import Task, same_bytes
from phenojax.store.update import Outcome, failed_outcome

_OUR_FILE = re.compile(
    r"[0-9a-f]{32}\.npz|[0-9a-f]{16}\.(js|graph\.npz)|\.[0-9a-f]{32}\.partial|.*\.backup"
)


@contextmanager
def writing(store: Store, plan: Plan, group_by: list[str]) -> Iterator["Writer"]:
    """Makes the plan's changes that need no task."""
    try:
        yield Writer(store, plan, group_by)
    finally:
        shutil.rmtree(store.paths.drafts, ignore_errors=True)


class Writer:
    def __init__(self, store: Store, plan: Plan, group_by: list[str]) -> None:
        self.store, self.plan, self._paths = store, plan, store.paths
        self._new = plan.listings.keys() - store.records.keys()
        for path in store.unsettled:
            commits.settle(path)
        for name in store.from_backup:
            with io.atomic_write(self._paths.record(name)) as stream:
                stream.write(self._paths.backup(name).read_bytes())
        shutil.rmtree(self._paths.drafts, ignore_errors=True)
        store.index.group_by = group_by
        self._write_index()
        self._paths.drafts.mkdir(exist_ok=True)
        self._paths.clouds.mkdir(exist_ok=True)
        self._save_migrated()
        self._take_typed(plan.typed)
        for name, record in plan.records.items():
            self._write(name, record)

    def keep(self, task: Task, outcome: Outcome) -> ScanRecord:
        """Makes a task's outcome the scan's record, together with its cloud."""
        name, record, cloud = task.name, outcome.record, outcome.cloud
        if not outcome.draft:
            return self._write(name, record, outcome.organs)
        planned = task.clouds.get(cloud)
        if (now := stamp_of(self._paths.cloud(cloud), planned)) and not same_bytes(now, planned):
            message = f"clouds/{cloud}.ply: it was edited during the run. Run again"
            return self._write(name, failed_outcome(task, message).record)
        content = self._encoded(name, record, outcome.organs)
        commits.commit(outcome.draft, self._paths.cloud(cloud), self._paths.record(name), content)
        self.store.records[name] = record
        return self._restamp(name, cloud)

    def tidy(self) -> None:
        """After the tasks: takes in what was typed meanwhile, and has names follow their scans."""
        store = self.store
        self._take_typed(typed := typed_cells(store, store.records))
        self.plan.notices.extend(typed.notices)
        for name in self.plan.dropped:
            self._drop(name)
        for name, record in store.records.items():
            shown = {plant.cloud for plant in record.plants}
            if spent := [c for c in record.clouds if c not in shown and not record.is_users(c)]:
                gone = [cloud for cloud in spent if self._delete(cloud, record.clouds[cloud])]
                clouds = {key: file for key, file in record.clouds.items() if key not in gone}
                self._write(name, msgspec.structs.replace(record, clouds=clouds))
        self._follow_names()
        self._write_index()

    def replace_outputs(self, drafts: Path) -> None:
        """Puts the files under `drafts` in place: all of them, or none."""
        folder, earlier = self.store.path, self._paths.drafts / "earlier"
        names = [name for name in OUTPUTS if (drafts / name).exists()]
        done = []
        try:
            for name in names:
                if (folder / name).exists():
                    (earlier / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(folder / name, earlier / name)
            for name in names:
                if name == CLOUD_SHEET:
                    content = (drafts / name).read_bytes()
                    commits.commit(drafts / name, folder / name, self._paths.seen_sheet, content)
                else:
                    (drafts / name).replace(folder / name)
                done.append(name)
        except OSError as error:
            for each in done:
                if (earlier / each).exists():
                    (earlier / each).replace(folder / each)
                else:
                    (folder / each).unlink()
            raise InputError(
                f"{folder / name}: cannot be replaced ({error.strerror}). If it is open in "
                "another program, close it. The earlier tables stand, and running again will "
                "only rewrite them"
            ) from error
        self._delete_unnamed_files()

    def _write(
        self, name: str, record: ScanRecord, organs: Mapping[str, list[Row]] = {}
    ) -> ScanRecord:
        content = self._encoded(name, record, organs)
        backup = self._paths.backup(name)
        if not record.is_personal and backup.exists():
            backup.unlink()
        for path in (*[backup] * record.is_personal, self._paths.record(name)):
            with io.atomic_write(path) as stream:
                stream.write(content)
        self.store.records[name] = record
        return record

    def _encoded(self, name: str, record: ScanRecord, organs: Mapping[str, list[Row]]) -> bytes:
        """A result that is not among `organs` is the stored record's."""
        ids = [plant.result.id if plant.result else "" for plant in record.plants]
        if set(ids) - {"", *organs}:
            stored = zip(
                self.store.records[name].plants, read_organs(self._paths.record(name)), strict=True
            )
            organs = {plant.result.id: rows for plant, rows in stored if plant.result} | {**organs}
        return encode_record(record, [organs.get(id_, []) for id_ in ids])

    def _restamp(self, name: str, cloud: str) -> ScanRecord:
        """A rename changes a file's times, and the next run would hash it again."""
        record = self.store.records[name]
        file, stat = record.clouds[cloud], stat_of(self._paths.cloud(cloud))
        if file.stamp and stat:
            record.clouds[cloud] = msgspec.structs.replace(
                file, stamp=Stamp(stat, file.stamp.digest)
            )
        return self._write(name, record)

    def _save_migrated(self) -> None:
        store = self.store
        for name in store.unsaved:
            record, organs = store.records[name], {}
            for plant, path in zip(
                record.plants, store.migrated.organs.get(name, ()), strict=False
            ):
                if plant.result:
                    organs[plant.result.id] = format_1.read_organs(path)
            self._write(name, record, organs)
        for name in set(store.format_1) - {*store.records, *store.damaged}:
            self._paths.record(name).unlink()
        (self._paths.records / format_1.INDEX).unlink(missing_ok=True)

    def _take_typed(self, typed: Typed) -> None:
        """Each typed cell is taken in once, so a mark never passes to later labels."""
        for name, record in typed.records.items():
            self._write(name, record)
        if typed.content is not None:
            with io.atomic_write(self._paths.seen_sheet) as stream:
                stream.write(typed.content)

    def _is_untouched(self, cloud: str, file: CloudFile) -> bool:
        now = stamp_of(self._paths.cloud(cloud), file.stamp)
        return now is None or (not file.saved and same_bytes(now, file.stamp))

    def _delete(self, cloud: str, file: CloudFile) -> bool:
        if is_ours := self._is_untouched(cloud, file):
            self._paths.cloud(cloud).unlink(missing_ok=True)
        return is_ours

    def _drop(self, name: str) -> None:
        record = self.store.records[name]
        if record.corrections and any(self._paths.cloud(each).exists() for each in record.clouds):
            return  # it was marked as reviewed during the run
        if all(self._delete(*each) for each in record.clouds.items()):
            self._paths.record(name).unlink()
            del self.store.records[name]

    def _follow_names(self) -> None:
        """A renamed scan's cloud is renamed too, unless it is the user's."""
        records = self.store.records
        stems = {name: stem_of(each.resolved) for name, each in self.plan.listings.items()}
        misnamed = [
            name
            for name, stem in stems.items()
            if not (fits(name, stem) and set(records[name].clouds) <= {name})
            and self._may_move(name)
        ]
        if not misnamed and not self.plan.dropped:
            return
        clouds = {folded(cloud) for record in records.values() for cloud in record.clouds}
        others = {folded(Path(file).stem) for file in listed(self._paths.clouds)} - clouds
        names = Names([*records, *self.store.damaged, *clouds, *others], stems.values())
        renamed = {name: name for name in stems}

        def move(name: str, stem: str) -> None:
            own = records[renamed[name]].clouds
            for each in (renamed[name], *own):
                if folded(each) not in others:
                    names.release(each)
            self._rename(renamed[name], new := names.take(stem))
            renamed[name] = new

        wanted = {folded(stems[name]) for name in misnamed}
        for name in (name for name in misnamed if folded(name) in wanted):
            move(name, uuid.uuid4().hex)  # out of another's way, as when two names were swapped
        for name in misnamed:
            move(name, stems[name])
        for name in sorted(self._new):
            if names.is_free(stems[name]) and self._may_move(renamed[name]):
                move(name, stems[name])

        def keys(rows: list[RowKey]) -> list[RowKey]:
            return [(renamed.get(name, name), box) for name, box in rows]

        plan = self.plan
        self.store.index.order = keys(self.store.index.order)
        self.plan = replace(
            plan,
            listings={renamed[name]: listing for name, listing in plan.listings.items()},
            rows=keys(plan.rows),
            notices=[(renamed.get(name, name), notice) for name, notice in plan.notices],
        )

    def _may_move(self, name: str) -> bool:
        record = self.store.records[name]
        return len(record.clouds) <= 1 and all(
            not record.is_users(cloud) and self._is_untouched(cloud, file)
            for cloud, file in record.clouds.items()
        )

    def _rename(self, name: str, new: str) -> None:
        record = self.store.records[name]
        for cloud in record.clouds.keys() - {new}:
            if self._paths.cloud(new).exists() and folded(new) != folded(cloud):
                raise InputError(f"clouds/{new}.ply: it was saved during the run. Run again")
            if self._paths.cloud(cloud).exists():
                self._write(name, msgspec.structs.replace(record, moving_to=new))
                self._paths.cloud(cloud).replace(self._paths.cloud(new))
            self.store.records[name] = record.with_cloud_renamed(cloud, new)
            self._restamp(name, new)
        self._paths.backup(name).unlink(missing_ok=True)
        self._paths.record(name).replace(self._paths.record(new))
        self.store.records[new] = self.store.records.pop(name)
        if record.is_personal:
            self._write(new, self.store.records[new])

    def _write_index(self) -> None:
        """Earlier rows keep their places; those of this run fill theirs in the order given."""
        store, rows = self.store, self.plan.rows
        ours, in_turn = set(rows), iter(rows)
        stored = [(name, p.box) for name, record in store.records.items() for p in record.plants]
        at: dict[RowKey, int] = {}
        first: dict[str, int] = {}
        for position, key in enumerate(store.index.order):
            at[key], first[key[0]] = position, first.get(key[0], position)
        order = sorted(
            dict.fromkeys([*stored, *rows]), key=lambda key: at.get(key, first.get(key[0], len(at)))
        )
        store.index.order = [next(in_turn) if key in ours else key for key in order]
        with io.atomic_write(self._paths.index) as stream:
            stream.write(msgspec.json.encode(store.index))

    def _delete_unnamed_files(self) -> None:
        """Not while a damaged record may name some, since a backup may bring it back."""
        if set(self.store.damaged) - self.store.records.keys():
            return
        named = {self._paths.backup(name).name for name in self.store.records}
        for record in self.store.records.values():
            named |= set(map(array_file, record.arrays()))
            for result in filter(None, (plant.result for plant in record.plants)):
                named |= {self._paths.preview(result.id).name, self._paths.graph(result.id).name}
        for folder in filter(
            Path.is_dir, (self._paths.records, self._paths.arrays, self._paths.previews)
        ):
            for path in folder.iterdir():
                if path.name not in named and _OUR_FILE.fullmatch(path.name):
                    path.unlink(missing_ok=True)
