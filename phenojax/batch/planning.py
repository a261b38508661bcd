"""Which scans a run has to do: new ones, changed ones, and those whose cloud was corrected."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, replace

from phenojax import io
from phenojax.batch.labelling import FileLabels
from phenojax.batch.pipeline import Job, Labeller
from phenojax.batch.staging import unanswered
from phenojax.io.classes import STANDARD_CLASSES
from phenojax.io.layouts import Layout
from phenojax.io.stamps import Stamp, stamp_of
from phenojax.results.clouds import listed_classes, merged_classes, reviewed_clouds
from phenojax.results.folder import ResultsFolder
from phenojax.results.records import Record, Row
from phenojax.results.report import preview_path
from phenojax.scene import FLAGS as SCENE_FLAGS

_CELLS_ALONE = ("path", "file", "cells", "plant", "date", "split", "duplicate_of", "auto_up")
_SETTINGS = [each.name for each in fields(io.Scan) if each.name not in _CELLS_ALONE]


def plan(
    folder: ResultsFolder,
    label: Labeller,
    table: io.ClassTable,
    methods: Mapping[str, str],
    made_by: Row,
) -> Iterator[Job]:
    reviewed, optional = reviewed_clouds(folder), STANDARD_CLASSES | listed_classes(folder)
    staying = []
    for name, earlier in folder.records.items():
        scan, path = folder.scans.get(name), folder.cloud_file(name)
        cloud = stamp_of(path, earlier.cloud) if earlier else None
        source = stamp_of(scan.path, earlier.source) if scan and earlier else None
        mark = _mark(earlier, cloud, path.name in reviewed)
        if earlier and (mark or not scan):
            staying.append(earlier.class_table)
        if earlier and mark:
            told = scan or earlier.scan
            flags = [mark, *unanswered([f for f in earlier.flags if f in SCENE_FLAGS], scan)]
            flags += ["scan_changed"] if source and not _same(source, earlier.source) else []
            told = replace(
                told, path=path.resolve(), up=told.up or earlier.scan.up, layout=Layout()
            )
            period = {key: value for key, value in earlier.traits.items() if key == "growth_period"}
            made = earlier.made_by | {"methods": methods}
            signature = _signature(told, made, optional, mark, "scan_changed" in flags)
            pending = replace(earlier, scan=told, made_by=made, signature=signature, failure="")
            pending = replace(pending, flags=flags, traits=period)
            labeller = FileLabels(earlier.class_table, optional)
            job = Job(name, pending, labeller, methods, folder.path.resolve(), None)
        elif scan:
            pending = Record(scan, made_by, table, _signature(scan, made_by))
            if earlier:  # should it fail, the cloud is still known
                pending = replace(pending, source=earlier.source, cloud=earlier.cloud)
            job = Job(
                name, pending, label, methods, folder.path.resolve(), folder.drafts / path.name
            )
        else:
            continue
        if not (
            earlier
            and not earlier.failure
            and earlier.signature == pending.signature
            and _same(cloud, earlier.cloud)
            and preview_path(folder.path, name).exists()
            and (mark or _same(source, earlier.source))
        ):
            yield job
        elif scan:
            folder.relabel(name, scan)
    merged_classes([*staying, table])


def _mark(earlier: Record | None, cloud: Stamp | None, reviewed: bool) -> str:
    """Why the cloud is the user's now, if it is."""
    if not earlier or not cloud:
        return ""
    if cloud.digest not in earlier.written:
        return "corrected"
    return "reviewed" if reviewed and "model" in earlier.made_by else ""


def _same(stamp: Stamp | None, earlier: Stamp | None) -> bool:
    return bool(stamp and earlier and stamp.digest == earlier.digest)


def _signature(scan: io.Scan, *settings: object) -> str:
    told = [getattr(scan, name) for name in _SETTINGS]
    return hashlib.sha256(repr((told, settings)).encode()).hexdigest()
