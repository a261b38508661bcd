"""The labelled cloud that a run writes, and what a user's program made of it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float, Int

from phenojax import io
from phenojax.errors import InputError
from phenojax.geometry.neighbours import nearest, point_spacing
from phenojax.io.classes import BACKGROUND, LEAF, STEM
from phenojax.io.review import CONFIDENCE, MODEL_LABEL, has_only_model_labels, model_label
from phenojax.store.labels import PointLabels

PLANT_FIELD = "scalar_plant"
# CloudCompare's "Set class" edits this field. If it has to add it, it fills it with 0, which is
# leaf; so a run writes it, as a copy of the classes.
SET_CLASS_FIELD = "scalar_Classification"

_PRINTED_PRECISION = 1e-5  # six digits, as text files and floats keep
_SLACK = 1e-3  # of the cloud's size, for coordinates that were rounded to few decimals
_TELLING_AXIS = 0.05  # an axis shows the order of the points if its error is under this share
_SAME_POINT_SPACINGS = 0.05
_FITTED_POINTS = 20_000


@dataclass(frozen=True)
class SavedCloud:
    labels: PointLabels  # on the scan's points; those that the file lacks are not covered
    written: PointLabels  # what a run gave the file, or the best guess at that
    in_place: bool  # whether its coordinates are still the scan's
    from_class_field: bool  # whether `class` has every label, and "Set class" changed none
    has_only_model_labels: bool


def labelled_cloud(
    scan: io.Cloud,
    labels: PointLabels,
    plant: Int[np.ndarray, " points"],
    edited: Bool[np.ndarray, " points"] | None,
) -> io.Cloud:
    """The scan with its own fields and ours. `edited` is None unless a model labelled it."""
    labels = labels.on_background()
    in_plant = plant * (labels.classes != BACKGROUND)
    fields = dict(scan.fields)
    if not np.array_equal(fields.get(PLANT_FIELD, in_plant), in_plant):
        fields.setdefault("scalar_input_plant", fields[PLANT_FIELD])
    fields[PLANT_FIELD] = in_plant.astype(np.min_scalar_type(plant.max()))
    if not set_class_fields(scan):
        fields[SET_CLASS_FIELD] = labels.classes.astype(
            np.min_scalar_type(-1 - labels.classes.max())
        )
    if edited is not None:
        fields = {name: v for name, v in fields.items() if _bare(name).lower() != "model_label"}
        fields[MODEL_LABEL] = model_label(labels.classes, labels.instances, edited)
        unknown = np.full(len(scan), np.nan)
        confidence = unknown if labels.confidence is None else labels.confidence
        fields[CONFIDENCE] = confidence.astype(np.float32)
    return replace(scan, classes=labels.classes, instances=labels.instances, fields=fields)


def without_our_fields(cloud: io.Cloud) -> io.Cloud:
    """A cloud that a run wrote, when it is the input of another."""
    copy = cloud.fields.get(SET_CLASS_FIELD)
    if copy is None or PLANT_FIELD not in cloud.fields or not np.all(copy == cloud.classes):
        return cloud
    ours = (SET_CLASS_FIELD, PLANT_FIELD)
    return replace(cloud, fields={n: v for n, v in cloud.fields.items() if n not in ours})


def with_fields_of(scan: io.Cloud, written: io.Cloud) -> io.Cloud:
    """The scan with its own fields again, from a cloud that was written for it."""
    ours = (*set_class_fields(written), PLANT_FIELD)
    fields = {name: values for name, values in written.fields.items() if name not in ours}
    return replace(scan, fields=fields | scan.fields)


def set_class_fields(cloud: io.Cloud) -> list[str]:
    return [name for name in cloud.fields if _bare(name) == _bare(SET_CLASS_FIELD)]


def read_saved(path: Path, scan: io.Cloud, written: PointLabels | None) -> SavedCloud:
    """The file's labels on the scan's points, or an `InputError` that says why they do not fit.

    `written` are the labels that a run gave the file, if they are known.
    """
    cloud = io.read(path).finite()
    if cloud.classes is None and (written is None or not set_class_fields(cloud)):
        raise InputError("it has no `class` field")
    rows, in_place = _rows_of(scan.points, cloud.points)
    present = rows >= 0
    instances = np.zeros(len(scan), np.int32) if cloud.instances is None else cloud.instances[rows]
    own = [scan.fields[name] for name in set_class_fields(scan)]
    copies = [cloud.fields[name][rows] for name in set_class_fields(cloud)]
    if written is None:
        assert cloud.classes is not None
        is_ours = copies and not own and PLANT_FIELD in cloud.fields
        guess = np.nan_to_num(copies[0]).astype(np.int32) if is_ours else cloud.classes[rows]
        written = PointLabels(guess, instances)
    start = written.on_background().classes
    classes = in_class_field = start if cloud.classes is None else cloud.classes[rows]
    for values in copies:
        was_set = _was_set(values, own[0] if own else start, present) & (in_class_field == start)
        classes = np.where(was_set, np.maximum(values.astype(float), io.UNLABELLED), classes)
    labels = PointLabels(classes.astype(np.int32), instances).only(present)
    plain = cloud.classes is not None and np.array_equal(classes[present], in_class_field[present])
    return SavedCloud(labels, written, in_place, plain, plain and has_only_model_labels(cloud))


def _was_set(
    values: Float[np.ndarray, " points"],
    before: Float[np.ndarray, " points"],
    present: Bool[np.ndarray, " points"],
) -> Bool[np.ndarray, " points"]:
    """Where "Set class" changed the field. In a field that it added, 0 means "not set".

    Such a field shows by what nobody would do: making leaves of the stem, the background, or most
    of the other classes.
    """
    others = present & (before > LEAF)
    ids, kind = np.unique(before[others], return_inverse=True)
    kept = np.bincount(kind, values[others] == before[others]) > np.bincount(kind) / 2
    zeroed = np.bincount(kind, values[others] == LEAF) > np.bincount(kind) / 2
    was_added = zeroed[np.isin(ids, (STEM, BACKGROUND))].any() or zeroed.sum() > kept.sum()
    was_set = np.isfinite(values) & (values != before)
    return was_set & (values != LEAF) if was_added else was_set


def _rows_of(
    points: Float[np.ndarray, "points 3"], saved: Float[np.ndarray, "saved 3"]
) -> tuple[Int[np.ndarray, " points"], bool]:
    """Each point's row among the saved ones, or -1; and whether the saved ones are in place."""
    if not len(saved):
        raise InputError("it has no finite points")
    if np.array_equal(points, saved):
        return np.arange(len(points)), True
    reach = _SAME_POINT_SPACINGS * point_spacing(points)
    if len(saved) == len(points) and _follow(points, saved):
        return np.arange(len(points)), bool(np.abs(saved - points).max() <= reach)
    rounding = nearest(points, saved, 1)[0].max()
    if rounding > reach:
        raise InputError(
            "its points are not the scan's own. They were moved or rounded, or others were added. "
            "Do not move the cloud, and accept CloudCompare's offer to shift large coordinates"
        )
    gap, rows = nearest(saved, points, 1)
    return np.where(gap <= 2 * rounding, rows, -1)[:, 0], True


def _follow(points: Float[np.ndarray, "points 3"], saved: Float[np.ndarray, "points 3"]) -> bool:
    """Whether they are the same points in the same order, however turned, scaled or rounded."""
    before, after = points - points.mean(axis=0), saved - saved.mean(axis=0)
    sample = slice(None, None, max(1, len(points) // _FITTED_POINTS))
    error = np.abs(before @ np.linalg.lstsq(before[sample], after[sample])[0] - after).max(axis=0)
    size = np.ptp(after, axis=0)
    rounding = _PRINTED_PRECISION * np.abs(saved).max(axis=0) + _SLACK * size.max()
    return bool((error <= rounding).all() and (error < _TELLING_AXIS * size).any())


def _bare(name: str) -> str:
    """CloudCompare adds or drops the prefix, by version."""
    return name.replace("scalar_", "")
