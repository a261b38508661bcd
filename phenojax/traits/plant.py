"""All the traits of one labelled plant."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from phenojax.io.classes import COUNTED_CLASSES, ClassTable, class_label
from phenojax.traits.methods import with_defaults
from phenojax.traits.table import needs_scale


@dataclass(frozen=True)
class Measurements:
    """Values by column name. A column that is missing could not be measured."""

    plant: dict[str, float | int]
    organs: list[dict[str, Any]]  # instance, organ, x, y, z, flags (a list) and traits
    flags: list[str]


def measure_plant(
    points: Float[np.ndarray, "points 3"],
    classes: Int[np.ndarray, " points"],
    instances: Int[np.ndarray, " points"],
    class_table: ClassTable,
    *,
    scaled: bool,
    methods: Mapping[str, str] = {},
    base_offset_mm: float = 0.0,
    crop: str | None = None,
) -> Measurements:
    """Measures upright points, which are in millimetres if `scaled`."""
    with_defaults(methods)
    z = points[np.isin(classes, [i for i, n in class_table.items() if n[0] != "background"]), 2]
    if not len(z):
        return Measurements({}, [], ["no_plant"])
    plant: dict[str, float | int] = {"plant_height_mm": float(np.ptp(z)) + base_offset_mm}
    organs: list[dict[str, Any]] = []
    for id_, names in class_table.items():
        if names[0] in COUNTED_CLASSES:
            found = np.unique(instances[(classes == id_) & (instances > 0)])
            if len(names) == 1:
                plant[f"{names[0]}_count"] = len(found)
            for instance in found:
                centre = dict(zip("xyz", points[instances == instance].mean(0), strict=True))
                organs.append(
                    {"instance": int(instance), "organ": class_label(names), **centre, "flags": []}
                )
    plant = {name: value for name, value in plant.items() if scaled or not needs_scale(name)}
    return Measurements(plant, organs, [] if scaled else ["no_scale"])
