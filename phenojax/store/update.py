"""One scan's task, from its record to its next one. A worker labels and measures in between."""

import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
from jaxtyping import Int

from phenojax import io
from phenojax.core.classes import BACKGROUND
from phenojax.core.errors import InputError
from phenojax.io.stamps import stamp_of
from phenojax.store.cloud_files import labelled_cloud, with_fields_of
from phenojax.store.crop_boxes import follow_crop_boxes, give_out_spare
from phenojax.store.edits import named_classes, take_in, withdraw_deleted
from phenojax.store.labels import PointLabels, compose
from phenojax.store.open_scan import OpenScan, Reader
from phenojax.store.records import CloudFile, Plant, Result, Row, ScanRecord
from phenojax.store.restoring import load_arrays
from phenojax.store.tasks import Task


@dataclass(frozen=True)
class Outcome:
    record: ScanRecord
    organs: dict[str, list[Row]] = field(default_factory=dict)  # of each new result, by its id
    draft: Path | None = None  # a new cloud
    cloud: str = ""  # and its name
    warnings: list[str] = field(default_factory=list)


def failed_outcome(task: Task, message: str) -> Outcome:
    """For a task that came to nothing. Every earlier result stands."""
    plants = [
        msgspec.structs.replace(plant, failure=task.problem(plant) or message)
        if task.is_listed(plant) or not (task.listing and task.listing.boxes)
        else plant
        for plant in task.record.plants
    ]
    return Outcome(msgspec.structs.replace(task.record, plants=plants))


class ScanUpdate:
    """Writes only new files, which nothing refers to until the outcome is kept."""

    def __init__(self, task: Task, read: Reader) -> None:
        self._task, self._scan = task, OpenScan(task, read)
        self._record = self._scan.record
        self._organs: dict[str, list[Row]] = {}
        self._measured: list[Plant] = []
        self._starts_anew = False  # on the file's points, which no stored label is tied to
        self._cloud_is_outdated = False  # even if it has the same labels

    def stale_plants(self) -> Iterator[Plant]:
        """Takes in what the user changed, then gives each plant that is to be measured.

        Answer each with `succeed` or `fail`.
        """
        scan, task, record = self._scan, self._task, self._record
        load_arrays(scan)
        withdraw_deleted(scan)
        for name, file in list(record.clouds.items()):
            if file.labels and (file.problem or file.stamp != task.clouds[name]):
                take_in(scan, name)
        for plant in record.plants:
            plant.failure = task.problem(plant) or plant.failure
            if (review := plant.correction) and not (review.labels or review.edited):
                plant.correction = msgspec.structs.replace(review, labels=plant.labels)
        follow_crop_boxes(scan)
        give_out_spare(scan)
        stale = list(filter(task.is_stale, record.plants))
        if not record.corrections and (task.has_other_bytes or (stale and task.has_scan)):
            self._starts_anew = task.has_other_bytes or not _same_points(
                scan.file_or_none(), scan.stored
            )
        if self._starts_anew:
            stale = [plant for plant in record.plants if not task.problem(plant)]
        yield from stale
        if self._starts_anew and self._measured:
            self._take_the_file()
        if self._measured and self._adopt_clouds():
            yield from (plant for plant in record.plants if plant.correction)

    def scan_of(self, plant: Plant) -> io.Scan:
        return self._scan.scan_of(plant)

    def cloud(self, for_labelling: bool) -> io.Cloud:
        """The scan's finite points. Stored ones stand in for a file that is gone or changed."""
        stored = self._scan.stored
        if self._starts_anew or stored is None:
            return self._scan.file()
        if for_labelling and self._task.has_scan and _same_points(self._scan.file(), stored):
            return self._scan.file()
        return stored

    def decisions(self, plant: Plant) -> tuple[PointLabels, io.ClassTable]:
        """What a person decided about a corrected plant's points, and what the classes mean."""
        correction = plant.correction
        assert correction is not None
        if not correction.labels:
            raise InputError(
                f"the labels of clouds/{correction.cloud}.ply cannot be used. Delete that file to "
                "have the plant labelled again"
            )
        labels, named = self._scan.labels(correction.labels), named_classes(self._scan)
        used = {*np.unique(labels.classes).tolist(), *([BACKGROUND] if plant.box else [])}
        added = {id_: names for id_, names in named.items() if id_ in used}
        return labels, dict(sorted((added | correction.class_table).items()))

    def succeed(self, plant: Plant, labels: PointLabels, result: Result, organs: list[Row]) -> None:
        """`labels` cover the plant's crop box."""
        self._cloud_is_outdated |= not plant.correction or plant.measured_box != plant.box
        # Only a scan of several plants is ever written again without labelling them all again.
        plant.labels = self._scan.arrays.save_labels(labels, with_confidence=bool(plant.box))
        version = plant.correction.version if plant.correction else ""
        plant.result, plant.failure = msgspec.structs.replace(result, correction=version), ""
        self._organs[result.id] = organs
        self._measured.append(plant)

    def fail(self, plant: Plant, message: str) -> None:
        """An earlier result stands."""
        plant.failure = message

    def outcome(self) -> Outcome:
        draft, name = None, ""
        if plants := [plant for plant in self._record.plants if plant.labels]:
            self._refresh_points()
            if self._measured or self._record.clouds != self._task.record.clouds:
                draft, name = self._show(plants)
        return Outcome(self._record, self._organs, draft, name, self._scan.warnings)

    def _take_the_file(self) -> None:
        scan, record, listing = self._scan, self._record, self._task.listing
        assert listing is not None
        scan.stored, self._starts_anew = scan.file(), False
        record.points = scan.arrays.save_points(scan.stored)
        record.stamp, record.other_stamp = listing.stamp, None
        record.clouds = {
            name: CloudFile(file.stamp, saved=file.saved)
            for name, file in record.clouds.items()
            if not (file.saved and file.stamp)
        }
        measured = {plant.box for plant in self._measured}
        for plant in (plant for plant in record.plants if plant.box not in measured):
            plant.labels = plant.cloud = ""
            if not self._task.is_listed(plant):
                record.plants = [each for each in record.plants if each is not plant]
                scan.warnings.append(
                    f"{plant.file}: an earlier row goes: its box does not fit the new scan"
                )

    def _refresh_points(self) -> None:
        """The same bytes give other labels if the sheet names other fields for them."""
        stored = self._scan.stored
        if stored is None or not self._task.has_scan or not self._cloud_is_outdated:
            return
        file = self._scan.file_or_none()
        if file is None or file is stored or not _same_points(file, stored):
            return
        pairs = (file.classes, stored.classes), (file.instances, stored.instances)
        if not all(np.array_equal(*pair) for pair in pairs):  # type: ignore[arg-type]
            self._record.points = self._scan.arrays.save_points(file)

    def _adopt_clouds(self) -> bool:
        """A cloud whose record was lost is compared with new labels, to find the user's."""
        scan = self._scan
        lost = [name for name, file in self._record.clouds.items() if file.stamp is None]
        for name in lost:
            plants = [plant for plant in self._record.plants if plant.labels]
            guess = scan.arrays.save_labels(compose(scan.labels(p.labels) for p in plants)[0])
            scan.update_cloud(name, written=guess, labels=guess)
            take_in(scan, name, compared_with_guess=True)
        return bool(lost)

    def _show(self, plants: list[Plant]) -> tuple[Path | None, str]:
        """Points the plants at one cloud that shows their labels; at a new one if none does."""
        scan, record = self._scan, self._record
        labels, owner = compose(scan.labels(plant.labels) for plant in plants)
        shown_by = {plant.cloud for plant in plants}
        name, draft = "", None
        for each, file in record.clouds.items():
            if record.is_users(each):
                usable = file.whole and (each in shown_by or not file.problem)
            else:
                usable = not self._cloud_is_outdated
            if usable and file.labels and _shows(scan.labels(file.labels), labels):
                name = each if not name or record.is_users(each) else name
        if not name and len(shown_by) > 1 and not self._measured:
            return None, ""  # each plant of a folder of format 1 has its own
        if not name:
            name = self._writable_name()
            draft = self._draft(name, plants, labels, owner)
        for plant in plants:
            plant.cloud = name
        return draft, name

    def _writable_name(self) -> str:
        record, task = self._record, self._task
        ours = [name for name in record.clouds if not record.is_users(name)]
        if task.name in ours or not task.paths.cloud(task.name).exists():
            return task.name
        return ours[0] if ours else task.spare_name

    def _draft(
        self, name: str, plants: list[Plant], labels: PointLabels, owner: Int[np.ndarray, " points"]
    ) -> Path:
        record, task = self._record, self._task
        number_of = {
            p.box: number for p, number in zip(record.plants, record.numbers(), strict=True)
        }
        numbers = np.array([number_of[plant.box] for plant in plants])
        edits = np.array([bool(plant.correction and plant.correction.edited) for plant in plants])
        edited = edits[owner] & labels.covered if "model" in task.made_by else None
        draft = task.paths.drafts / f"{uuid.uuid4().hex}.ply"
        io.write_ply(draft, labelled_cloud(self._with_fields(), labels, numbers[owner], edited))
        array = plants[0].labels if len(plants) == 1 else self._scan.arrays.save_labels(labels)
        record.clouds[name] = CloudFile(
            stamp_of(draft), array, array, shows_edits=bool(edits.any())
        )
        return draft

    def _with_fields(self) -> io.Cloud:
        """The scan with its colours and other fields, which the stored points lack."""
        stored, file = self._scan.stored, self._task.has_scan or self._task.has_other_bytes
        assert stored is not None
        if file and _same_points(self._scan.file_or_none(), stored):
            return self._scan.file()
        for name in self._record.clouds:
            with suppress(InputError):
                if _same_points(cloud := io.read(self._task.paths.cloud(name)), stored):
                    return with_fields_of(stored, cloud)
        return stored


def _same_points(first: io.Cloud | None, second: io.Cloud | None) -> bool:
    if first is None or second is None:
        return False
    return first is second or np.array_equal(first.points, second.points)


def _shows(file: PointLabels, labels: PointLabels) -> bool:
    return not (labels.covered & labels.differs(file.on_background())).any()
