"""The labelled cloud that a run writes."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Int

from phenojax import io
from phenojax.core.classes import BACKGROUND
from phenojax.io.review import CONFIDENCE, MODEL_LABEL, is_model_label, model_label
from phenojax.store.labels import PointLabels, narrowed

PLANT_FIELD = "scalar_plant"
# CloudCompare's "Set class" edits this field. If it has to add it, it fills it with 0, which is
# leaf; so a run writes it, as a copy of the classes.
SET_CLASS_FIELD = "scalar_Classification"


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
        fields[SET_CLASS_FIELD] = narrowed(labels.classes)
    if edited is not None:
        fields = {name: v for name, v in fields.items() if not is_model_label(name)}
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


def plant_field(cloud: io.Cloud) -> str | None:
    return next((name for name in cloud.fields if _bare(name) == _bare(PLANT_FIELD)), None)


def _bare(name: str) -> str:
    """CloudCompare adds or drops the prefix, by version."""
    return name.replace("scalar_", "")
