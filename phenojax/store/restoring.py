"""Making a record's arrays anew from its scan and its clouds, where it has none or damaged ones."""

from contextlib import suppress
from dataclasses import replace

import msgspec
import numpy as np

from phenojax import io
from phenojax.core.classes import BACKGROUND
from phenojax.core.errors import InputError
from phenojax.store.cloud_files import set_class_fields, without_our_fields
from phenojax.store.edits import first_correction, look_at
from phenojax.store.open_scan import OpenScan
from phenojax.store.records import Damaged, Notice, ScanRecord
from phenojax.store.same_points import rows_among

_UNCHECKED = "its scan is gone, so its own coordinates are measured. They must not have been moved"


def load_arrays(scan: OpenScan) -> None:
    record, damaged = scan.record, set()
    for name in record.arrays():
        try:
            if name == record.points:
                scan.stored = scan.arrays.points(name)
            else:
                scan.arrays.labels(name)
        except Damaged:
            damaged.add(name)
    _forget(record, damaged)
    present = [
        name for name, file in record.clouds.items() if file.stamp and scan.task.clouds[name]
    ]
    if scan.stored is None and present:
        _restore_points(scan, present)
    if scan.stored is None:
        _forget(record, record.arrays())
        return
    for name in present:
        _restore_labels(scan, name)


def _forget(record: ScanRecord, arrays: set[str]) -> None:
    if record.points in arrays:
        record.points = ""
    for plant in record.plants:
        if plant.labels in arrays:
            plant.labels = ""
        if plant.correction and plant.correction.labels in arrays:
            plant.correction = msgspec.structs.replace(plant.correction, labels="")
    record.spare = [each for each in record.spare if each.labels not in arrays]
    for name, file in record.clouds.items():
        if arrays.intersection(file.arrays):
            record.clouds[name] = msgspec.structs.replace(
                file, written="", labels="", class_fields=()
            )


def _restore_points(scan: OpenScan, clouds: list[str]) -> None:
    """From the scan; or else from a cloud as it was written; or else from the user's."""

    def is_saved(name: str) -> bool:
        return scan.record.clouds[name].saved or scan.task.was_saved(name)

    cloud = scan.file_or_none() if scan.task.has_scan else None
    for name in filter(is_saved, clouds):
        # An earlier release read points, such as withheld ones, that the scan no longer gives.
        with suppress(InputError):
            points = io.read(scan.task.paths.cloud(name)).finite().points
            if cloud is not None and len(points) > len(cloud) and not scan.task.was_saved(name):
                rows_among(points, cloud.points)
                cloud = None
    for name in sorted(clouds, key=is_saved):
        if cloud is None:
            with suppress(InputError):
                cloud = _as_a_scan(scan, io.read(scan.task.paths.cloud(name)).finite())
                if is_saved(name):  # its points may be in any order, and its fields are edits
                    _forget(scan.record, scan.record.arrays())
                    edits = set_class_fields(cloud)
                    fields = {key: v for key, v in cloud.fields.items() if key not in edits}
                    cloud = replace(cloud, fields=fields)
                    if not scan.task.has_scan:
                        scan.warnings.append(f"clouds/{name}.ply: {_UNCHECKED}")
    if cloud is not None and len(cloud):
        scan.record.points = scan.arrays.save_points(cloud)
        scan.stored = scan.arrays.points(scan.record.points)


def _as_a_scan(scan: OpenScan, cloud: io.Cloud) -> io.Cloud:
    """A cloud has the classes of the results, and no longer those of its scan."""
    for plant in scan.record.plants:
        if plant.result and plant.settings.classes:
            table = plant.result.class_table
            plant.settings = msgspec.structs.replace(plant.settings, classes=table)
            settings = msgspec.structs.replace(plant.result.settings, classes=table)
            plant.result = msgspec.structs.replace(plant.result, settings=settings)
    return without_our_fields(cloud)


def _restore_labels(scan: OpenScan, name: str) -> None:
    """With nothing to compare the file with, all labels of a saved one are the user's."""
    file = scan.record.clouds[name]
    plants = [plant for plant in scan.record.plants if plant.cloud == name]
    is_new = scan.task.was_saved(name) or bool(file.problem)
    for plant in plants if is_new and not file.labels else ():
        plant.labels, correction = "", plant.correction or first_correction(scan, plant, name)
        plant.correction = msgspec.structs.replace(correction, edited=True, labels="")
    if not file.labels and not _restore_file(scan, name, is_new):
        return
    shown = scan.labels(scan.record.clouds[name].labels)
    for plant in plants:
        inside = scan.inside(plant.measured_box)
        if not plant.labels:
            plant.labels = scan.arrays.save_labels(shown.only(inside))
        if not (bare := plant.correction) or bare.labels:
            continue
        plant.correction = msgspec.structs.replace(bare, labels=plant.labels)
        living = shown.covered & (shown.classes != BACKGROUND)
        if living.any() and not living[inside].any():  # format 1 had given it another's crop box
            array = scan.arrays.save_labels(shown.only(living))
            scan.record.spare.append(msgspec.structs.replace(bare, labels=array))
            plant.correction = None
        elif plant.result and plant.result.correction == bare.version and not is_new:
            version = plant.correction.version
            plant.result = msgspec.structs.replace(plant.result, correction=version)


def _restore_file(scan: OpenScan, name: str, is_new: bool) -> bool:
    """`is_new` says that it was never measured as it is now. False if it cannot be used."""
    file = scan.record.clouds[name]
    if not (saved := look_at(scan, name, None)):
        return False
    labels, remark = saved.labels, None
    if lacking := int(np.count_nonzero(~labels.covered)):
        fate = "labelled as usual" if is_new else "left out of the plant"
        remark = Notice(
            "", f"clouds/{name}.ply: it lacks {lacking} of the scan's points, which are {fate}"
        )
        labels = labels if is_new else labels.on_background()
    decided = labels.covered & (labels.classes != BACKGROUND)
    for plant in scan.record.plants:
        decided |= scan.inside(plant.measured_box)
    array = scan.arrays.save_labels(labels.only(decided))
    scan.update_cloud(
        name,
        written=array,
        labels=array,
        shows_edits=file.shows_edits or file.saved or is_new,
        saved=file.saved or is_new,
        whole=saved.in_place and saved.from_class_field and not (is_new and lacking),
        remark=remark,
    )
    return True
