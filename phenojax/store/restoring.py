"""Making a record's arrays anew from its scan and its clouds, where it has none or damaged ones."""

from contextlib import suppress
from dataclasses import replace

import msgspec
import numpy as np

from phenojax import io
from phenojax.errors import InputError
from phenojax.store.cloud_files import read_saved, set_class_fields, without_our_fields
from phenojax.store.edits import cause_of, first_correction
from phenojax.store.open_scan import OpenScan
from phenojax.store.records import Damaged, ScanRecord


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
        if {file.written, file.labels} & arrays:
            record.clouds[name] = msgspec.structs.replace(file, written="", labels="")


def _restore_points(scan: OpenScan, clouds: list[str]) -> None:
    """From the scan; or else from a cloud as it was written; or else from the user's."""

    def is_saved(name: str) -> bool:
        return scan.record.clouds[name].saved or scan.task.was_saved(name)

    cloud = scan.file_or_none() if scan.task.has_scan else None
    measured = [name for name in clouds if is_saved(name) and not scan.task.was_saved(name)]
    for name in measured if cloud is not None and scan.record.corrections else ():
        try:
            read_saved(scan.task.paths.cloud(name), scan.file(), None)
        except InputError:  # the release that wrote it read other points from the scan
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
    assert scan.stored is not None
    file, stamp = scan.record.clouds[name], scan.task.clouds[name]
    plants = [plant for plant in scan.record.plants if plant.cloud == name]
    is_new = scan.task.was_saved(name) or bool(file.problem)
    if not file.labels:
        try:
            saved = read_saved(scan.task.paths.cloud(name), scan.stored, None)
        except InputError as error:
            problem = cause_of(scan, name, error)
            scan.update_cloud(name, stamp=stamp, saved=True, problem=problem)
            return
        # Points that a measured file lacks were measured as absent.
        labels = saved.labels if is_new else saved.labels.on_background()
        boxes = np.logical_or.reduce(
            [scan.inside(each.measured_box) for each in scan.record.plants]
        )
        scan.update_cloud(
            name,
            stamp=stamp,
            written=scan.arrays.save_labels(saved.written),
            labels=scan.arrays.save_labels(labels.only(boxes)),
            shows_edits=file.shows_edits or file.saved or is_new,
            saved=file.saved or is_new,
            whole=saved.in_place and saved.from_class_field and bool(saved.labels.covered.all()),
            problem="",
        )
        for plant in plants if is_new else ():
            plant.labels, correction = "", plant.correction or first_correction(scan, plant, name)
            plant.correction = msgspec.structs.replace(correction, edited=True, labels="")
    shown = scan.labels(scan.record.clouds[name].labels)
    for plant in plants:
        if not plant.labels:
            plant.labels = scan.arrays.save_labels(shown.only(scan.inside(plant.measured_box)))
        if (bare := plant.correction) and not bare.labels:
            plant.correction = msgspec.structs.replace(bare, labels=plant.labels)
            if plant.result and plant.result.correction == bare.version and not is_new:
                version = plant.correction.version
                plant.result = msgspec.structs.replace(plant.result, correction=version)
