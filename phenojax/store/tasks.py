"""One scan's work, and the one rule for what is done again."""

from dataclasses import dataclass, field
from pathlib import Path

from phenojax import io
from phenojax.core.cloud import Box
from phenojax.io.stamps import Stamp
from phenojax.store.paths import Paths
from phenojax.store.records import Plant, Row, ScanRecord

MEASURED_BY = ("version", "structure", "methods")  # the keys of `made_by` that labels do not need


@dataclass(frozen=True)
class Listing:
    """A scan's file as this run's input names it."""

    path: Path  # as given, for messages
    resolved: Path
    stamp: Stamp | None  # None if the file is gone or cannot be read
    missing: str | None
    boxes: list[Box | None] = field(default_factory=list)  # of its rows
    problems: dict[Box | None, str] = field(default_factory=dict)  # of rows with a bad cell


@dataclass(frozen=True)
class Task:
    name: str
    record: ScanRecord  # with this run's rows taken in
    listing: Listing | None
    clouds: dict[str, Stamp | None]  # the record's, as they are now
    made_by: Row
    classes: io.ClassTable  # as `clouds/classes.csv` lists them
    paths: Paths
    lost: frozenset[str] = frozenset()  # arrays, and results, whose files are gone
    spare_name: str = ""  # for a cloud that must not replace the user's

    @property
    def has_work(self) -> bool:
        record = self.record
        return bool(
            any(map(self.is_stale, record.plants))
            or (self.listing and self.listing.problems)
            or (self.has_other_bytes and not record.corrections)
            or any(self.was_saved(name) or file.problem for name, file in record.clouds.items())
            or any(map(self.is_withdrawn, record.plants))
            or any(not self.clouds.get(each.cloud) for each in record.spare)
            or (any(self.clouds.values()) and (not record.points or self.lost & record.arrays()))
        )

    @property
    def has_scan(self) -> bool:
        """Whether the file that the record is of is at hand."""
        return bool(self.listing and same_bytes(self.listing.stamp, self.record.stamp))

    @property
    def has_other_bytes(self) -> bool:
        return bool(self.listing and self.listing.stamp) and not self.has_scan

    def is_listed(self, plant: Plant) -> bool:
        return self.listing is not None and plant.box in self.listing.boxes

    def problem(self, plant: Plant) -> str:
        return self.listing.problems.get(plant.box, "") if self.listing else ""

    def was_saved(self, cloud: str) -> bool:
        """Whether someone has replaced the file since it was last seen."""
        now = self.clouds.get(cloud)
        return now is not None and not same_bytes(now, self.record.clouds[cloud].stamp)

    def is_withdrawn(self, plant: Plant) -> bool:
        """Deleting the cloud that holds a correction, or shows it, withdraws the correction."""
        if not plant.correction:
            return False
        shown_by = plant.cloud or plant.correction.cloud
        return not (self.clouds.get(plant.correction.cloud) and self.clouds.get(shown_by))

    def is_stale(self, plant: Plant) -> bool:
        """Whether the plant is to be measured."""
        result, correction = plant.result, plant.correction
        if self.problem(plant):
            return False
        if result is None:
            return self.is_listed(plant) or correction is not None
        if result.correction != (correction.version if correction else ""):
            return True
        added = result.class_table.keys() - correction.class_table if correction else ()
        if any(result.class_table[id_] != self.classes[id_] for id_ in added & self.classes.keys()):
            return True
        if not self.is_listed(plant):
            return False
        if plant.failure or result.settings != plant.settings or result.id in self.lost:
            return True
        if correction:
            return result.outdated or not measures_alike(result.made_by, self.made_by)
        if not self.clouds.get(plant.cloud):
            return True
        return self.has_scan and (result.outdated or result.made_by != self.made_by)


def same_bytes(first: Stamp | None, second: Stamp | None) -> bool:
    return bool(first and second and first.digest == second.digest)


def measures_alike(first: Row, second: Row) -> bool:
    """Whether two runs make the same traits of the same labels."""
    return all(first.get(key) == second.get(key) for key in MEASURED_BY)
