"""A folder of labelled scans, as a source of training plants."""

import hashlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from phenojax import io
from phenojax.core.errors import InputError
from phenojax.datasets.records import LabelledPlant, make_record
from phenojax.datasets.splits import split_by_plant
from phenojax.geometry.boxes import inside_box
from phenojax.geometry.sampling import MIN_POINTS
from phenojax.io.labelled import common_class_table, read_labelled
from phenojax.io.review import REVIEWED, has_only_model_labels, is_reviewed
from phenojax.io.stamps import stamp_of
from phenojax.scene import prepare

_log = logging.getLogger(__name__)
_UNUSED_COLUMNS = (*io.SCALE_COLUMNS, "date", "base_offset_mm")
_UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Folder:
    path: str
    weight: float = 1.0
    up: str = "auto"  # for scans whose sheet does not say
    credit: str = "not stated"
    licence: str = "not stated"
    unmarked: tuple[str, ...] = ()  # organs that its plants may bear, but its labels never name
    make_val: bool = True  # whether to hold plants out for `val`, if the sheet has none

    simulated = False
    budget = 0

    @property
    def name(self) -> str:
        return Path(self.path).resolve().name

    @cached_property
    def class_table(self) -> io.ClassTable:
        return common_class_table([scan for scans in self._splits.values() for scan in scans])

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, "credit": self.credit, "licence": self.licence}

    def digest(self) -> str:
        """Changes with any label, point, split or up direction."""
        digest = hashlib.sha256(repr(self.class_table).encode())
        for split, scans in self._splits.items():
            for scan in scans:
                stamp = stamp_of(scan.path)
                told = (split, scan.file, self._given_up(scan), scan.period, scan.layout)
                digest.update(repr((told, stamp and stamp.digest)).encode())
        return digest.hexdigest()

    def count(self, split: str) -> int:
        return len(self._splits[split])

    def records(self, split: str) -> Iterator[LabelledPlant]:
        for scan in self._splits[split]:
            cloud = _as_analyzed(replace(scan, up=self._given_up(scan)), self.class_table)
            if len(cloud) < MIN_POINTS:
                raise InputError(f"{scan.path}: {len(cloud)} points; a plant needs {MIN_POINTS}")
            yield make_record(cloud, _UP, self.class_table, split == "train", scan.period)

    def _given_up(self, scan: io.Scan) -> tuple[float, float, float] | None:
        if scan.up or scan.auto_up or self.up == "auto":
            return scan.up
        return io.parse_up(self.up)

    @cached_property
    def _splits(self) -> dict[str, list[io.Scan]]:
        scans = io.find_scans([self.path], _UNUSED_COLUMNS)
        if problems := [text for scan in scans if (text := scan.missing or scan.problem)]:
            raise InputError("\n".join(problems))
        trusted = [
            s
            for s in scans
            if is_reviewed(s.file, s.cells)
            or not has_only_model_labels(_cropped(s, io.read_scan(s)))
        ]
        if not trusted:
            raise InputError(
                f"{self.path}: every cloud still has a model's labels, and training on them would "
                f"teach it its own mistakes. Correct some, or put yes in the sheet's `{REVIEWED}`"
            )
        if len(trusted) < len(scans):
            _log.info(
                "Using the %d of %d clouds that were changed or reviewed", len(trusted), len(scans)
            )
        splits = split_by_plant(trusted, self.make_val)
        if not splits["train"]:
            raise InputError(f"{self.path}: no scan is in the train split")
        return splits


def _cropped(scan: io.Scan, cloud: io.Cloud) -> io.Cloud:
    """A file may hold the labels of several plants."""
    return cloud.select(inside_box(cloud.points, scan.crop_box)) if scan.crop_box else cloud


def _as_analyzed(scan: io.Scan, table: io.ClassTable) -> io.Cloud:
    """Upright, and without the pot and table, which the network is never shown."""
    cloud = read_labelled(scan)
    assert cloud.classes is not None
    inside = inside_box(cloud.points, scan.crop_box)
    if inside.sum() < MIN_POINTS:
        return cloud.select(inside)
    plant = np.isin(
        cloud.classes, [id_ for id_, names in table.items() if names[0] != "background"]
    )
    try:
        prepared = prepare(scan, cloud, find_background=not plant[inside].all())
    except InputError as error:
        raise InputError(f"{scan.path}: {error}") from error
    if "up_doubtful" in prepared.flags:
        _log.warning("%s: its up direction is a guess. Give it in the sheet's `up`", scan.path)
    shown = prepared.in_crop_box & (plant[prepared.vertex] | ~prepared.background)
    return replace(cloud.select(prepared.vertex[shown]), points=prepared.points[shown], faces=None)
