"""From a cloud that the user saved, or deleted, to each plant's correction."""

import msgspec
import numpy as np
from jaxtyping import Bool

from phenojax import io
from phenojax.core.classes import BACKGROUND, STANDARD_CLASSES
from phenojax.core.errors import InputError
from phenojax.store.labels import PointLabels
from phenojax.store.open_scan import OpenScan
from phenojax.store.records import Correction, Notice, Plant
from phenojax.store.saved_clouds import ClassFields, SavedCloud, read_saved


def withdraw_deleted(scan: OpenScan) -> None:
    record, task = scan.record, scan.task
    sources = {each.cloud for each in record.corrections}
    for plant in filter(task.is_withdrawn, record.plants):
        plant.correction = None
    record.spare = [each for each in record.spare if task.clouds.get(each.cloud)]
    spent = sources - {each.cloud for each in record.corrections}
    shown = {plant.cloud for plant in record.plants}
    record.clouds = {
        name: file
        for name, file in record.clouds.items()
        if task.clouds[name] and not (file.saved and name in spent - shown)
    }


def look_at(scan: OpenScan, name: str, seen: PointLabels | None) -> SavedCloud | None:
    """The file's labels; or None, with the cause in its record. `seen` are its last known ones."""
    assert scan.stored is not None
    path, stamp, fields = scan.task.paths.cloud(name), scan.task.clouds[name], None
    if arrays := scan.record.clouds[name].class_fields:
        fields = ClassFields(*(scan.labels(array).classes for array in arrays))
    elif seen:
        fields = ClassFields.as_written(scan.stored, seen.classes)
    try:
        saved = read_saved(path, scan.stored, seen, fields)
        _check_classes(scan, saved.labels)
    except InputError as error:
        cause = io.valid_text(str(error).removeprefix(f"{path}: "))
        problem = f"clouds/{name}.ply is not used: {cause}"
        scan.update_cloud(name, stamp=stamp, saved=True, problem=problem)
        return None
    arrays = tuple(scan.arrays.save_labels(PointLabels(ids, 0 * ids)) for ids in saved.fields)
    scan.update_cloud(name, stamp=stamp, class_fields=arrays, problem="")
    return saved


def take_in(scan: OpenScan, name: str, compared_with_guess: bool = False) -> None:
    """A label is the user's decision if it differs from what the file had when last seen.

    A plant with one such label is corrected, and all its other labels count as accepted.
    """
    record, file = scan.record, scan.record.clouds[name]
    written, seen = scan.labels(file.written), scan.labels(file.labels)
    before = seen.on_background()
    if not (saved := look_at(scan, name, before)):
        return
    now = saved.labels.over(before)
    changed, edited = now.differs(before), now.differs(written.on_background())
    shown = now.only(seen.covered | changed)
    if compared_with_guess and saved.has_only_model_labels:
        changed[:] = False

    unclaimed = changed & (now.classes != BACKGROUND)
    for plant in (plant for plant in record.plants if plant.labels or plant.correction):
        inside, correction = scan.inside(plant.measured_box), plant.correction
        decided = scan.labels(correction.labels if correction else "")
        region = inside | decided.covered
        unclaimed &= ~region
        if not (changed & region).any():
            continue
        if (
            correction
            and correction.cloud == name
            and not (file.shows_edits or edited[region].any())
        ):
            undone = msgspec.structs.replace(correction, edited=False, labels="")
            plant.correction = undone if correction.reviewed else None
            plant.labels = scan.arrays.save_labels(written.only(inside))
            continue
        accepted = scan.labels(plant.labels) if plant.cloud == name else seen.only(inside)
        labels = _revised(decided.over(accepted), before, now, changed & region)
        plant.correction = msgspec.structs.replace(
            correction or first_correction(scan, plant, name),
            cloud=name,
            labels=scan.arrays.save_labels(labels),
            edited=True,
        )
    for at, spare in enumerate(record.spare):
        decided = scan.labels(spare.labels)
        unclaimed &= ~decided.covered
        if (touched := changed & decided.covered).any():
            array = scan.arrays.save_labels(_revised(decided, before, now, touched))
            record.spare[at] = msgspec.structs.replace(spare, cloud=name, labels=array, edited=True)
    if unclaimed.any():
        array = scan.arrays.save_labels(now.only(unclaimed))
        spare = first_correction(scan, record.plants[0], name)
        record.spare.append(msgspec.structs.replace(spare, labels=array, edited=True))

    lacking = int(np.count_nonzero(~saved.labels.covered & (now.classes != BACKGROUND)))
    remark = _remark(
        saved, lacking, is_edited=compared_with_guess or file.shows_edits or bool(edited.any())
    )
    flag = "edit_not_used" if lacking else ""
    scan.update_cloud(
        name,
        labels=scan.arrays.save_labels(shown),
        saved=True,
        whole=saved.in_place and saved.from_class_field and not lacking,
        remark=Notice(flag, f"clouds/{name}.ply: {remark}") if remark else None,
    )


def first_correction(scan: OpenScan, plant: Plant, cloud: str) -> Correction:
    if plant.result:
        return Correction.of(plant.result, cloud)
    return Correction(cloud, scan.task.made_by, plant.settings.classes or STANDARD_CLASSES)


def named_classes(scan: OpenScan) -> io.ClassTable:
    """All that the user may give a point."""
    tables = (plant.result.class_table for plant in scan.record.plants if plant.result)
    earlier = {id_: names for table in tables for id_, names in table.items()}
    return STANDARD_CLASSES | earlier | scan.task.classes


def _check_classes(scan: OpenScan, labels: PointLabels) -> None:
    ids = np.unique(labels.classes[labels.classes >= 0])
    if not len(ids):
        raise InputError("it has no labels (no class of 0 or more)")
    if unnamed := [str(id_) for id_ in ids.tolist() if id_ not in named_classes(scan)]:
        raise InputError(
            f"class id {', '.join(unnamed[:10])} has no name. List it in clouds/classes.csv"
        )


def _revised(
    labels: PointLabels, before: PointLabels, now: PointLabels, touched: Bool[np.ndarray, " points"]
) -> PointLabels:
    """Where crop boxes overlap, the file shows another plant's organs under that one's numbers."""
    if (labels.covered & (labels.instances != before.instances)).any():
        now = now.only(labels.covered | touched).numbered_like(labels.only(~touched))
    return now.only(touched).over(labels)


def _remark(saved: SavedCloud, lacking: int, is_edited: bool) -> str:
    if lacking:
        return (
            f"it lacks {lacking} of the plant's points, and these keep their labels. To remove "
            f"points, give them class {BACKGROUND}. To accept the row, mark it as reviewed"
        )
    if not saved.in_place:
        return (
            "its points were moved or rounded, so only its labels are used. Give up and scale in "
            "your sample sheet"
        )
    if not is_edited:
        return "it was saved, but no label in `class`, `instance` or `Classification` has changed"
    return ""
