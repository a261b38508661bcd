"""Other people's labelled files: the user names the columns and classes that a file cannot."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Int

from phenojax.core.classes import CLASS_NAMES, ClassTable, parse_class_names
from phenojax.core.cloud import NO_INSTANCE, UNLABELLED, Cloud
from phenojax.core.errors import InputError
from phenojax.io.formats.fields import (
    CLASS_FIELD,
    INSTANCE_FIELD,
    standard_name,
    to_cloud,
    with_standard_names,
    without_no_data,
)
from phenojax.io.formats.records import Columns, Records

LAYOUT_COLUMNS = ("columns", "class_field", "instance_field", "class_names", "first_instance")


@dataclass(frozen=True)
class Layout:
    """How to read a file's labels. The parts are described at `read`."""

    columns: tuple[str, ...] | None = None
    class_field: str | None = None
    instance_field: str | None = None
    class_names: ClassTable | None = None
    first_instance: int | None = None


def parse_columns(columns: str | Sequence[str]) -> tuple[str, ...]:
    names = re.findall(r"[^\s,;]+", columns) if isinstance(columns, str) else columns
    return tuple(CLASS_FIELD if name.lower() in ("label", "semantic") else name for name in names)


def parse_class_map(names: str | Mapping[int, str]) -> ClassTable:
    """From `0=stem 1=leaf` or `{0: "stem", 1: "leaf"}`."""
    if not isinstance(names, str):
        return {id_: parse_class_names(name) for id_, name in names.items()}
    lead, *parts = re.split(r"[\s,;]*(-?\d+)\s*[=:]", names)
    classes = {int(i): parse_class_names(n) for i, n in zip(parts[::2], parts[1::2], strict=True)}
    if lead or not classes or 2 * len(classes) != len(parts):
        raise InputError(f"{names!r} does not name each class once. Write it as 0=stem 1=leaf")
    return classes


def standard_ids(classes: ClassTable) -> dict[int, int]:
    """Our id for each of a file's ids: that of its first name. Custom names follow ours."""
    custom = sorted({names[0] for names in classes.values()} - set(CLASS_NAMES))
    return {id_: [*CLASS_NAMES, *custom].index(names[0]) for id_, names in classes.items()}


def renumbered(classes: ClassTable) -> ClassTable:
    """The same classes under `standard_ids`."""
    table: ClassTable = {}
    for own, standard in standard_ids(classes).items():
        table[standard] = tuple(dict.fromkeys(table.get(standard, ()) + classes[own]))
    return dict(sorted(table.items()))


def apply_layout(records: Records, layout: Layout, classes: ClassTable | None = None) -> Cloud:
    """`classes` says what the file's ids mean, unless the layout does."""
    columns = with_standard_names(records.columns)
    for name, target in (layout.class_field, CLASS_FIELD), (layout.instance_field, INSTANCE_FIELD):
        if name:
            columns[target] = columns.pop(_find_field(columns, name))
    for name, named in (CLASS_FIELD, layout.class_names or classes), (INSTANCE_FIELD, None):
        if name in columns:
            columns[name] = without_no_data(columns[name], named or ())
    if layout.first_instance == 0 and INSTANCE_FIELD in columns:
        columns[INSTANCE_FIELD] = columns[INSTANCE_FIELD] + np.int64(1)
    if layout.class_names:
        columns[CLASS_FIELD] = _standard_classes(columns, layout.class_names)
    cloud = to_cloud(replace(records, columns=columns))
    if cloud.classes is None or cloud.instances is None:
        return cloud
    if layout.columns or layout.instance_field:
        if layout.first_instance is None:
            _check_zero_is_no_organ(cloud.classes, cloud.instances)
        return replace(cloud, instances=_unique_instances(cloud.classes, cloud.instances))
    return cloud


def _find_field(columns: Columns, name: str) -> str:
    """With or without CloudCompare's prefix, in any letter case."""

    def bare(field: str) -> str:
        return standard_name(field).lower().removeprefix("scalar_")

    for field in (name, *columns):
        if field in columns and bare(field) == bare(name):
            return field
    raise InputError(f"it has no field {name!r}. Its fields are {', '.join(columns)}")


def _standard_classes(columns: Columns, classes: ClassTable) -> Int[np.ndarray, " points"]:
    if CLASS_FIELD not in columns:
        raise InputError("class_names is given, but no column or field is named as the class")
    ids = standard_ids(classes)
    values, value_of_point = np.unique(columns[CLASS_FIELD], return_inverse=True)
    if unnamed := [value for value in values.tolist() if value >= 0 and value not in ids]:
        raise InputError(f"it has class {unnamed[0]:g}, which class_names does not name")
    return np.array([ids.get(value, UNLABELLED) for value in values.tolist()])[value_of_point]


def _check_zero_is_no_organ(
    classes: Int[np.ndarray, " points"], instances: Int[np.ndarray, " points"]
) -> None:
    zero = instances == NO_INSTANCE
    if len(np.intersect1d(classes[zero & (classes != UNLABELLED)], classes[~zero])):
        raise InputError(
            "instance 0 may be an organ or may mean none. "
            "Set first_instance to 0 if it is an organ, else to 1"
        )


def _unique_instances(
    classes: Int[np.ndarray, " points"], instances: Int[np.ndarray, " points"]
) -> Int[np.ndarray, " points"]:
    """Renumbered if each class counts its own, as leaf 1 and pod 1 do."""
    counted = instances != NO_INSTANCE
    keys = instances[counted].astype(np.int64) << 32 | (classes[counted].astype(np.int64) + 1)
    organs, organ_of_point = np.unique(keys, return_inverse=True)
    if len(organs) > len(np.unique(organs >> 32)):
        instances = instances.copy()
        instances[counted] = organ_of_point + 1
    return instances
