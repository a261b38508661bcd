"""Labels for some of a scan's points, and how several sets of them combine."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from phenojax.core.classes import BACKGROUND

_OPEN = -2  # the class of a point that the labels say nothing about; -1 says "unlabelled"


@dataclass(frozen=True)
class PointLabels:
    """One entry for each finite point of the scan, in the file's order."""

    classes: Int[np.ndarray, " points"]
    instances: Int[np.ndarray, " points"]
    confidence: Float[np.ndarray, " points"] | None = None

    @classmethod
    def none(cls, count: int) -> PointLabels:
        return cls(np.full(count, _OPEN, np.int32), np.zeros(count, np.int32))

    @property
    def covered(self) -> Bool[np.ndarray, " points"]:
        return self.classes != _OPEN

    def only(self, where: Bool[np.ndarray, " points"]) -> PointLabels:
        if where.all():
            return self
        return PointLabels(
            np.where(where, self.classes, _OPEN),
            np.where(where, self.instances, 0),
            None if self.confidence is None else np.where(where, self.confidence, np.nan),
        )

    def over(self, below: PointLabels) -> PointLabels:
        """These labels, and `below` wherever these say nothing. Organs keep their numbers."""
        own = self.covered
        return PointLabels(
            np.where(own, self.classes, below.classes),
            np.where(own, self.instances, below.instances),
        )

    def on_background(self) -> PointLabels:
        """As a cloud shows them."""
        classes = np.where(self.covered, self.classes, BACKGROUND)
        return PointLabels(classes, self.instances, self.confidence)

    def differs(self, other: PointLabels) -> Bool[np.ndarray, " points"]:
        return (self.classes != other.classes) | (self.instances != other.instances)

    def numbered_like(self, other: PointLabels) -> PointLabels:
        """Each organ gets the number of `other`'s that it overlaps most, or else a new one."""
        last = int(other.instances.max(initial=0))
        own, organ = np.unique(self.instances, return_inverse=True)
        numbers = np.where(own > 0, last + np.cumsum(own > 0), 0)
        shared = (self.instances > 0) & (other.instances > 0) & (self.classes == other.classes)
        pairs, sizes = np.unique(
            organ[shared].astype(np.int64) * (last + 1) + other.instances[shared],
            return_counts=True,
        )
        for pair in pairs[np.argsort(sizes, kind="stable")].tolist():
            numbers[pair // (last + 1)] = pair % (last + 1)
        return PointLabels(self.classes, numbers[organ].astype(np.int32))

    def completed_by(self, other: PointLabels) -> PointLabels:
        """Like `over`, for labels whose organs were numbered apart from these."""
        return self.over(other.numbered_like(self)) if self.covered.any() else other


def compose(plants: Iterable[PointLabels]) -> tuple[PointLabels, Int[np.ndarray, " points"]]:
    """All plants' labels in one, and whose each point shows, counted from 0.

    Where crop boxes overlap, a point goes to the first plant that takes it for more than
    background.
    """
    rest = iter(plants)
    shown = next(rest)
    owner = np.zeros(len(shown.classes), np.int32)
    for index, labels in enumerate(rest, start=1):
        taken = labels.covered & ((shown.classes == _OPEN) | (shown.classes == BACKGROUND))
        sure = [np.nan if each.confidence is None else each.confidence for each in (labels, shown)]
        confidence = np.where(taken, *sure).astype(np.float32)
        both = labels.only(taken).over(shown)
        shown = PointLabels(both.classes, both.instances, confidence)
        owner[taken] = index
    return shown, owner


def narrowed(values: Int[np.ndarray, " points"]) -> Int[np.ndarray, " points"]:
    """In the smallest signed type that holds them."""
    return values.astype(np.min_scalar_type(-1 - int(values.max(initial=0))))
