"""The folder's plants in order, each with what its state says about its result."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from phenojax.store.cloud_sheet import unused_notes
from phenojax.store.folder import Store, listed
from phenojax.store.planning import Plan
from phenojax.store.records import Notice, Plant, Row, ScanRecord, read_organs
from phenojax.store.tasks import measures_alike

_SPARE = Notice(
    "",
    "some corrected points lie outside every crop box. Their labels are kept, and count once a "
    "box holds them",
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
    for key in (key for key in store.index.order if key in plants):
        record, plant, index, number = plants[key]
        listing, flags = plan.listings.get(key[0]), []
        notices = [*notices_of[key[0]], *_notices(record, plant, clouds)]
        if result := plant.result:
            identity = record.stamp and (record.stamp.digest, plant.measured_box)
            # A person's labels are the same under any model.
            is_current = result.made_by == made_by or (
                plant.correction and measures_alike(result.made_by, made_by)
            )
            raised = {
                "update_failed": plant.failure,
                "scan_changed": record.other_stamp and record.corrections,
                "duplicate_scan": identity and identity in counted,
                "scan_missing": listing and not listing.stamp,
                "earlier_settings": not is_current,
            }
            counted.add(identity)
            flags = [*result.flags, *(flag for flag, is_raised in raised.items() if is_raised)]
            flags += [notice.flag for notice in notices if notice.flag]
        has_cloud = bool(result) and plant.cloud in record.clouds and f"{plant.cloud}.ply" in clouds
        file, flags = store.paths.record(key[0]), list(dict.fromkeys(flags))
        rows.append(PlantRow(record, plant, number, has_cloud, flags, notices, file, index))
    return rows


def _notices(record: ScanRecord, plant: Plant, present: set[str]) -> list[Notice]:
    notices = unused_notes(plant) + [_SPARE] * bool(record.spare)
    source = plant.correction.cloud if plant.correction else None
    for name, file in record.clouds.items():
        if f"{name}.ply" not in present:
            continue
        if file.problem:
            notices.append(Notice("update_failed", file.problem))
        elif file.remark and source in (None, name):
            notices.append(file.remark)
    return notices
