"""Which scans a run has to do: new ones, changed ones, and those whose cloud was corrected."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from pathlib import Path

from phenojax import io
from phenojax.batch.labelling import FileLabels
from phenojax.batch.pipeline import Job, Labeller
from phenojax.batch.staging import unanswered
from phenojax.errors import InputError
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
    _refuse_another_command(folder, made_by)
    reviewed, listed = reviewed_clouds(folder), STANDARD_CLASSES | listed_classes(folder)
    staying, out = [], folder.path.resolve()
    for name, earlier in folder.records.items():
        scan, path = folder.scans.get(name), folder.cloud_file(name)
        cloud = stamp_of(path, earlier.cloud) if earlier else None
        if scan and earlier and cloud and _is_archived(scan, earlier):
            scan = None
        source = stamp_of(scan.path, earlier.source) if scan and earlier else None
        mark = _mark(earlier, cloud, path.name in reviewed)
        if earlier and cloud and (mark or not scan):
            staying.append(earlier.class_table)
        if earlier and mark:
            marks = (
                [mark, "scan_changed"] if source and not _same(source, earlier.source) else [mark]
            )
            pending = _of_users_cloud(earlier, scan, path.resolve(), marks, methods)
            signature = _signature(pending.scan, pending.made_by, listed, marks)
            labeller = FileLabels(earlier.class_table, listed)
            job = Job(name, replace(pending, signature=signature), labeller, methods, out, None)
        elif scan:
            pending = Record(scan, made_by, table, signature=_signature(scan, made_by))
            job = Job(name, pending, label, methods, out, folder.drafts / path.name)
        else:
            continue
        if not (
            earlier
            and not earlier.failure
            and earlier.signature == job.pending.signature
            and _same(cloud, earlier.cloud)
            and preview_path(folder.path, name).exists()
            and (mark or _same(source, earlier.source))
        ):
            yield job
        elif scan:
            folder.relabel(name, scan)
    merged_classes([*staying, table])


def _refuse_another_command(folder: ResultsFolder, made_by: Row) -> None:
    for record in folder.records.values():
        if record and record.written and record.made_by["command"] != made_by["command"]:
            raise InputError(
                f"{folder.path}: it holds the results of `{record.made_by['command']}`, which "
                "this run would replace. Give another --out"
            )


def _is_archived(scan: io.Scan, earlier: Record) -> bool:
    """Its file is gone and its row is as it was, so its result stands."""
    return not scan.path.exists() and scan.cells == earlier.scan.cells and not earlier.failure


def _mark(earlier: Record | None, cloud: Stamp | None, reviewed: bool) -> str:
    """Why the cloud is the user's now, if it is."""
    if not earlier or not cloud:
        return ""
    if cloud.digest not in earlier.written:
        return "corrected"
    return "reviewed" if reviewed and "model" in earlier.made_by else ""


def _of_users_cloud(
    earlier: Record, scan: io.Scan | None, cloud: Path, marks: list[str], methods: Mapping[str, str]
) -> Record:
    """What the scan's surroundings told carries over, as the user may have cut them away."""
    found, told = earlier.scan, scan or earlier.scan
    told = replace(told, path=cloud, up=told.up or found.up, layout=Layout())
    if found.scale_source == "pot" and told.pot_diameter_mm and not told.mm_per_unit:
        assert found.mm_per_unit and found.pot_diameter_mm
        scale = found.mm_per_unit * (told.pot_diameter_mm / found.pot_diameter_mm)
        told = replace(told, mm_per_unit=scale, scale_source="pot")
    return replace(
        earlier,
        scan=told,
        made_by=earlier.made_by | {"methods": methods},
        failure="",
        flags=[*marks, *unanswered([flag for flag in earlier.flags if flag in SCENE_FLAGS], scan)],
        traits={key: value for key, value in earlier.traits.items() if key == "growth_period"},
    )


def _same(stamp: Stamp | None, earlier: Stamp | None) -> bool:
    return bool(stamp and earlier and stamp.digest == earlier.digest)


def _signature(scan: io.Scan, *settings: object) -> str:
    told = [getattr(scan, name) for name in _SETTINGS]
    return hashlib.sha256(repr((told, settings)).encode()).hexdigest()
