"""Telling a model's labels from a person's, so that training never learns its own mistakes."""

from collections.abc import Mapping

import numpy as np
from jaxtyping import Bool, Int

from phenojax.core.cloud import Cloud
from phenojax.core.errors import InputError
from phenojax.io.sheets.cells import is_blank

REVIEWED = "reviewed"  # the sheet's column
CONFIDENCE = "scalar_class_confidence"
# Kept with each point, so it survives copying, reordering and CloudCompare's floats.
MODEL_LABEL = "scalar_model_label"
_NO_LABEL = np.int32(-2)

# Excel saves a ticked box as TRUE, in its own language.
YES: tuple[str, ...] = ("yes", "y", "x", "1", "1.0", "ok", "done", "reviewed", "\N{CHECK MARK}")
YES += ("true", "wahr", "vrai", "verdadero", "verdadeiro")
_NO = ("no", "n", "0", "0.0", "false", "falsch", "faux", "falso")


def model_label(
    classes: Int[np.ndarray, " points"],
    instances: Int[np.ndarray, " points"],
    edited: Bool[np.ndarray, " points"],
) -> Int[np.ndarray, " points"]:
    """The field `MODEL_LABEL`. Where the labels are a person's, it equals no label."""
    return np.where(edited, _NO_LABEL, _code(classes, instances))


def has_only_model_labels(cloud: Cloud) -> bool:
    """Whether a model labelled the cloud, and no label has changed since."""
    written = [values for name, values in cloud.fields.items() if is_model_label(name)]
    if not written or cloud.classes is None or cloud.instances is None:
        return False
    return np.array_equal(written[0], _code(cloud.classes, cloud.instances))


def is_reviewed(file: str, cells: Mapping[str, str]) -> bool:
    cell = cells.get(REVIEWED, "")
    if cell.lower() not in (*YES, *_NO) and not is_blank(cell):
        raise InputError(f"{file}: its `{REVIEWED}` cell is {cell!r}. Use yes or no")
    return cell.lower() in YES


def _code(
    classes: Int[np.ndarray, " points"], instances: Int[np.ndarray, " points"]
) -> Int[np.ndarray, " points"]:
    return (100 * instances + classes).astype(np.int32)


def is_model_label(field: str) -> bool:
    """CloudCompare adds or drops the prefix, by version."""
    return field.lower().replace("scalar_", "") == MODEL_LABEL.removeprefix("scalar_")
