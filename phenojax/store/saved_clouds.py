"""The labels in a cloud that the user saved. They may be in `class`, or come from "Set class"."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int, Shaped

from phenojax import io
from phenojax.core.classes import BACKGROUND, LEAF, STEM
from phenojax.core.errors import InputError
from phenojax.io.review import has_only_model_labels
from phenojax.store.cloud_files import plant_field, set_class_fields
from phenojax.store.labels import PointLabels
from phenojax.store.same_points import rows_among

_NEARLY_ALL = 0.98

_Classes = Int[np.ndarray, " points"]


class ClassFields(NamedTuple):
    """A file's two fields for the class. At each point, the one that changed last holds."""

    plain: _Classes
    set_class: _Classes

    @classmethod
    def as_written(cls, scan: io.Cloud, classes: _Classes) -> "ClassFields":
        own = set_class_fields(scan)
        return cls(classes, _as_ids(scan.fields[own[0]]) if own else classes)


@dataclass(frozen=True)
class SavedCloud:
    labels: PointLabels  # on the scan's points; those that the file lacks are not covered
    fields: ClassFields
    in_place: bool  # whether its coordinates are still the scan's
    from_class_field: bool  # whether `class` has all those labels
    has_only_model_labels: bool


def read_saved(
    path: Path, scan: io.Cloud, seen: PointLabels | None = None, fields: ClassFields | None = None
) -> SavedCloud:
    """The file's labels on the scan's points, or an `InputError` that says why they do not fit.

    `seen` and `fields` are what the file had when it was last seen, if that is known.
    """
    cloud = io.read(path).finite()
    if cloud.classes is None and (seen is None or not set_class_fields(cloud)):
        raise InputError("it has no `class` field")
    rows, in_place = rows_among(scan.points, cloud.points)
    present, plant = rows >= 0, plant_field(cloud)
    instances = np.zeros(len(scan), np.int32) if cloud.instances is None else cloud.instances[rows]
    copies = [cloud.fields[name][rows] for name in set_class_fields(cloud)]
    is_our_copy = bool(plant and len(copies) == 1 and not set_class_fields(scan))
    if seen is None or fields is None:
        assert cloud.classes is not None
        seen = PointLabels(cloud.classes[rows], instances)
        fields = ClassFields.as_written(scan, seen.classes)
        fields = fields._replace(set_class=_as_ids(copies[0])) if is_our_copy else fields

    plain = fields.plain
    if cloud.classes is not None:
        plain = np.where(present, cloud.classes[rows], plain)
    set_class = fields.set_class
    for values in copies:
        was_set = present & _was_set(values, fields.set_class, present, is_our_copy)
        set_class = np.where(was_set, _as_ids(values), set_class)
    classes = np.where(set_class != fields.set_class, set_class, seen.classes)
    classes = np.where(plain != fields.plain, plain, classes)
    if plant and is_our_copy:
        # The file was open while a run gave these points to a plant, so nobody decided on them.
        old = (cloud.fields[plant][rows] == 0) & (plain == BACKGROUND) & (set_class == BACKGROUND)
        old &= fields.set_class != BACKGROUND
        classes = np.where(old, seen.classes, classes)
        instances = np.where(old, seen.instances, instances)
    is_plain = cloud.classes is not None and np.array_equal(classes[present], plain[present])
    return SavedCloud(
        PointLabels(classes, instances).only(present),
        ClassFields(plain, set_class),
        in_place,
        is_plain,
        is_plain and has_only_model_labels(cloud),
    )


def _was_set(
    values: Shaped[np.ndarray, " points"],
    before: _Classes,
    present: Bool[np.ndarray, " points"],
    is_our_copy: bool,
) -> Bool[np.ndarray, " points"]:
    """Where "Set class" changed the field. In a field that it added, 0 means "not set".

    Such a field shows by what nobody would do, such as making leaves of the whole stem. A file
    that still has the run's own fields needs stronger signs.
    """
    others = present & (before > LEAF)
    ids, kind = np.unique(before[others], return_inverse=True)
    kept, zeroed = (
        np.bincount(kind, values[others] == value) / np.bincount(kind)
        for value in (before[others], LEAF)
    )
    lost = np.count_nonzero(zeroed > 0.5)
    most_are_lost = lost > np.count_nonzero(kept > 0.5)
    if is_our_copy:
        was_added = (zeroed[ids == STEM] > _NEARLY_ALL).any() or (most_are_lost and lost > 1)
    else:
        was_added = (zeroed[np.isin(ids, (STEM, BACKGROUND))] > 0.5).any() or most_are_lost
    was_set = np.isfinite(values) & (_as_ids(values) != before)
    return was_set & (values != LEAF) if was_added else was_set


def _as_ids(values: Shaped[np.ndarray, " points"]) -> _Classes:
    return np.nan_to_num(values.astype(float), nan=-1).clip(-1, 2**31 - 1).astype(np.int32)
