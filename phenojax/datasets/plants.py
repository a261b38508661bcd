"""A weighted mix of sources, and what training needs to know of it, wherever it is stored."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from phenojax import io
from phenojax.datasets.code_digest import code_digest
from phenojax.datasets.label_space import SeenLabel
from phenojax.datasets.records import LabelledPlant
from phenojax.datasets.sources import Folder, Source
from phenojax.datasets.splits import SPLITS

_FEWEST_POINTS = 5  # of a class in one plant; fewer are a slip of the mouse, and make no output
ClassCounts = list[dict[str, Any]]  # of each source's `train` split; plain JSON


class Plants:
    sources: list[Source]
    digest: str  # of all that the records are made from: files, settings and code

    def use(self, sources: Sequence[Source]) -> None:
        self.sources = list(sources)
        made_from = [code_digest("phenojax.datasets.builders"), *map(_inputs_of, self.sources)]
        self.digest = hashlib.sha256(repr(made_from).encode()).hexdigest()[:16]

    def prepare(self) -> None:
        """Builds the records, unless that has been done."""
        raise NotImplementedError

    def plants(self, split: str) -> list[Any]:
        """Each source's records, as a sequence."""
        raise NotImplementedError

    def class_counts(self) -> ClassCounts:
        raise NotImplementedError

    def record_digests(self) -> list[str]:
        """One for each split of each source."""
        raise NotImplementedError

    def records_digest(self) -> str:
        """Of the prepared records themselves, however they were made."""
        tables = [source.class_table for source in self.sources]
        return hashlib.sha256(repr((tables, sorted(self.record_digests()))).encode()).hexdigest()

    def seen_labels(self) -> list[SeenLabel]:
        """The labels that occur in `train`."""
        return [
            SeenLabel(int(id_), source.class_table[int(id_)], has_instances, source.simulated)
            for source, counted in zip(self.sources, self.class_counts(), strict=True)
            for id_, has_instances in sorted(counted["labels"].items())
        ]

    def has_periods(self, source: int | None = None) -> bool:
        """Whether any plant in `train` has a growth period."""
        each = [counted["has_periods"] for counted in self.class_counts()]
        return any(each) if source is None else each[source]

    def most_points(self) -> list[int]:
        """In any plant of each source's `train` split."""
        return [counted["most_points"] for counted in self.class_counts()]

    def counted_records(self, number: int, split: str) -> Iterator[LabelledPlant]:
        """A source's records; they enter the digests, and those of `train` the counts."""
        counted: dict[str, Any] = {"labels": {}, "has_periods": False, "most_points": 0}
        if split == "train":
            self.class_counts().append(counted)
        digest = hashlib.sha256(f"{number} {split}".encode())
        for record in self.sources[number].records(split):
            digest.update(f"{len(record.points)} {record.period}".encode())
            for column in (record.points, record.classes, record.instances):
                digest.update(column.tobytes())
            counted["has_periods"] |= record.period > 0
            counted["most_points"] = max(counted["most_points"], len(record.points))
            ids, sizes = np.unique(record.classes[record.classes >= 0], return_counts=True)
            for id_ in ids[sizes >= _FEWEST_POINTS]:
                numbered = bool(record.instances[record.classes == id_].any())
                counted["labels"][str(id_)] = counted["labels"].get(str(id_), False) or numbered
            yield record
        if self.sources[number].count(split):  # a builder never comes to an empty split
            self.record_digests().append(digest.hexdigest())


class PlantsInMemory(Plants):
    """Needs neither TFDS nor ArrayRecord, which has no build for Windows."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.use(sources)
        self._class_counts: ClassCounts = []
        self._record_digests: list[str] = []
        self._splits: dict[str, list[Any]] = {}

    def prepare(self) -> None:
        if len(self._splits) == len(SPLITS):
            return
        self._class_counts, self._record_digests = [], []
        for split in SPLITS:
            numbers = range(len(self.sources))
            self._splits[split] = [list(self.counted_records(each, split)) for each in numbers]

    def plants(self, split: str) -> list[Any]:
        return list(self._splits[split])

    def class_counts(self) -> ClassCounts:
        return self._class_counts

    def record_digests(self) -> list[str]:
        return self._record_digests


def _inputs_of(source: Source) -> object:
    """A folder's own digest leaves out the crop boxes, which decide what background is removed."""
    scans = io.find_scans([source.path]) if isinstance(source, Folder) else []
    return source.digest(), [scan.crop_box for scan in scans]
