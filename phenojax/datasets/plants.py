"""A weighted mix of sources, and what training needs to know of it, wherever it is stored."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from phenojax.datasets.label_space import SeenLabel
from phenojax.datasets.records import Record
from phenojax.datasets.sources import Source
from phenojax.datasets.splits import SPLITS

_FEWEST_POINTS = 5  # of a class in one plant; fewer are a slip of the mouse, and make no output
Census = list[dict[str, Any]]  # of each source's `train` split; plain JSON


class Plants:
    sources: list[Source]
    digest: str

    def use(self, sources: Sequence[Source]) -> None:
        self.sources = list(sources)
        digests = "".join(source.digest() for source in self.sources)
        self.digest = hashlib.sha256(digests.encode()).hexdigest()[:16]

    def prepare(self) -> None:
        raise NotImplementedError

    def plants(self, split: str) -> list[Any]:
        """Each source's records, as a sequence."""
        raise NotImplementedError

    def census(self) -> Census:
        raise NotImplementedError

    def seen_labels(self) -> list[SeenLabel]:
        """The labels that occur in `train`."""
        return [
            SeenLabel(int(id_), source.class_table[int(id_)], has_instances, source.simulated)
            for source, counted in zip(self.sources, self.census(), strict=True)
            for id_, has_instances in sorted(counted["labels"].items())
        ]

    def has_periods(self, source: int | None = None) -> bool:
        """Whether any plant in `train` has a growth period."""
        each = [counted["has_periods"] for counted in self.census()]
        return any(each) if source is None else each[source]

    def most_points(self) -> list[int]:
        """In any plant of each source's `train` split."""
        return [counted["most_points"] for counted in self.census()]

    def counted_records(self, number: int, split: str) -> Iterator[Record]:
        """A source's records; those of `train` enter the census as they pass."""
        counted: dict[str, Any] = {"labels": {}, "has_periods": False, "most_points": 0}
        if split == "train":
            self.census().append(counted)
        for record in self.sources[number].records(split):
            counted["has_periods"] |= record.period > 0
            counted["most_points"] = max(counted["most_points"], len(record.points))
            ids, sizes = np.unique(record.classes[record.classes >= 0], return_counts=True)
            for id_ in ids[sizes >= _FEWEST_POINTS]:
                numbered = bool(record.instances[record.classes == id_].any())
                counted["labels"][str(id_)] = counted["labels"].get(str(id_), False) or numbered
            yield record


class PlantsInMemory(Plants):
    """Needs neither TFDS nor ArrayRecord, which has no build for Windows."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.use(sources)
        self._census: Census = []
        self._splits: dict[str, list[Any]] = {}

    def prepare(self) -> None:
        for split in SPLITS:
            numbers = range(len(self.sources))
            self._splits[split] = [list(self.counted_records(each, split)) for each in numbers]

    def plants(self, split: str) -> list[Any]:
        return list(self._splits[split])

    def census(self) -> Census:
        return self._census
