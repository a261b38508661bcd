"""A scan's record while a worker changes it, with its points."""

import copy
import logging
from collections.abc import Callable
from dataclasses import replace

import msgspec
import numpy as np
from jaxtyping import Bool

from phenojax import io
from phenojax.core.cloud import Box
from phenojax.core.errors import InputError
from phenojax.geometry.boxes import inside_box
from phenojax.io.stamps import stat_of
from phenojax.store.arrays import Arrays
from phenojax.store.cloud_files import without_our_fields
from phenojax.store.labels import PointLabels
from phenojax.store.records import Plant
from phenojax.store.tasks import Task

Reader = Callable[[io.Scan], io.Cloud]  # gives the finite points

_log = logging.getLogger(__name__)


class OpenScan:
    def __init__(self, task: Task, read: Reader) -> None:
        self.task, self.record = task, copy.deepcopy(task.record)
        self.arrays = Arrays(task.paths.arrays)
        self.stored: io.Cloud | None = None  # the points that the record's labels are tied to
        self.warnings: list[str] = []  # a worker's own log reaches nobody
        self._reader = read
        self._file: io.Cloud | Exception | None = None

    def file(self) -> io.Cloud:
        """What the listed file holds. It is read once, whatever comes of that."""
        if self._file is None:
            try:
                self._file = self._read()
            except Exception as error:
                _log.debug("It was raised here", exc_info=error)
                self._file = error
        if isinstance(self._file, Exception):
            raise self._file
        return self._file

    def file_or_none(self) -> io.Cloud | None:
        try:
            return self.file()
        except Exception:  # `file` raises it again for each plant that needs the file
            return None

    def scan_of(self, plant: Plant) -> io.Scan:
        listing, paths = self.task.listing, self.task.paths
        path = listing.resolved if listing else paths.scan_at(self.record.place)
        return plant.settings.scan(path, plant.file)

    def inside(self, box: Box | None) -> Bool[np.ndarray, " points"]:
        assert self.stored is not None
        return inside_box(self.stored.points, box)

    def labels(self, array: str) -> PointLabels:
        """None are covered if the array has no name."""
        assert self.stored is not None
        return self.arrays.labels(array) if array else PointLabels.none(len(self.stored))

    def update_cloud(self, name: str, **changes: object) -> None:
        self.record.clouds[name] = msgspec.structs.replace(self.record.clouds[name], **changes)

    def _read(self) -> io.Cloud:
        listing = self.task.listing
        if listing is None:
            raise InputError("its scan is needed, but is not among this run's inputs")
        plant = max(self.record.plants, key=self.task.is_listed)
        cloud = self._reader(replace(self.scan_of(plant), missing=listing.missing))
        if not listing.stamp or stat_of(listing.resolved) != listing.stamp.stat:
            raise InputError("it changed during the run. Run again")
        return without_our_fields(cloud)
