"""The folder's plants in order, each with what its state says about its result."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

from phenojax.store.cloud_sheet import unused_notes
from phenojax.store.folder import Store, listed
from phenojax.store.graphs import read_graph
from phenojax.store.paths import Paths
from phenojax.store.planning import Plan
from phenojax.store.records import Notice, Plant, Row, ScanRecord, read_organs
from phenojax.store.tasks import measures_alike
from phenojax.structure.graph import PlantGraph

_SPARE = Notice(
    "",
    "some corrected points lie outside every crop box. Their labels are kept, and count once a "
    "box holds them",
)
_LEFT_OVER = Notice(
    "",
    "another row is of this plant too, from a copy of the scan. This one stays, since it holds "
    "your work. To drop it, delete its cloud",
)


@dataclass(frozen=True)
class PlantRow:
    record: ScanRecord
    plant: Plant
    number: int  # its `plant_in_scan`
    has_cloud: bool
    flags: list[str]
    notices: list[Notice]
    _file: Path
    _index: int
    _paths: Paths

    def graph(self) -> PlantGraph | None:
        result = self.plant.result
        return read_graph(self._paths.graph(result.id)) if result and result.has_graph else None

    def organs(self) -> list[Row]:
        return read_organs(self._file, self._index)[0]


def plant_rows(store: Store, plan: Plan, made_by: Row) -> list[PlantRow]:
    clouds, notices_of = set(listed(store.paths.clouds)), defaultdict(list)
    for name, notice in plan.notices:
        notices_of[name].append(notice)
    plants = {
        (name, plant.box): (record, plant, index, number)
        for name, record in store.records.items()
        for index, (plant, number) in enumerate(zip(record.plants, record.numbers(), strict=True))
    }
    rows, counted = [], set()
    in_this_run = {
        each for key in plan.rows if key in plants for each in _identities(*plants[key][:2])
    }
    for key in (key for key in store.index.order if key in plants):
        record, plant, index, number = plants[key]
        listing, flags = plan.listings.get(key[0]), []
        notices = [*notices_of[key[0]], *_notices(record, plant, clouds)]
        if result := plant.result:
            identity = record.stamp and (record.stamp.digest, plant.measured_box)
            is_left_over = not listing and not in_this_run.isdisjoint(_identities(record, plant))
            # A person's labels are the same under any model.
            is_current = result.made_by == made_by or (
                plant.correction and measures_alike(result.made_by, made_by)
            )
            raised = {
                "update_failed": plant.failure,
                "scan_changed": record.other_stamp and record.corrections,
                "duplicate_scan": is_left_over or (identity and identity in counted),
                "scan_missing": listing and not listing.stamp,
                "earlier_settings": not is_current,
            }
            if is_left_over:
                notices.append(_LEFT_OVER)
            else:
                counted.add(identity)
            flags = [*result.flags, *(flag for flag, is_raised in raised.items() if is_raised)]
            flags += [notice.flag for notice in notices if notice.flag]
        has_cloud = bool(result) and plant.cloud in record.clouds and f"{plant.cloud}.ply" in clouds
        file, flags = store.paths.record(key[0]), list(dict.fromkeys(flags))
        rows.append(
            PlantRow(record, plant, number, has_cloud, flags, notices, file, index, store.paths)
        )
    return rows


def _identities(record: ScanRecord, plant: Plant) -> list[Hashable]:
    """Two rows that share one of these are one plant."""
    marks = [plant.box, *([plant.name] if plant.name else [])]
    return [(record.stamp.digest, mark) for mark in marks] if record.stamp else []


def _notices(record: ScanRecord, plant: Plant, present: set[str]) -> list[Notice]:
    notices = unused_notes(plant) + [_SPARE] * bool(record.spare)
    source = plant.correction.cloud if plant.correction else None
    is_accepted = bool(plant.correction and plant.correction.reviewed)
    for name, file in record.clouds.items():
        if f"{name}.ply" not in present:
            continue
        if file.problem:
            notices.append(Notice("update_failed", file.problem))
        elif file.remark and source in (None, name) and not is_accepted:
            notices.append(file.remark)
    return notices
