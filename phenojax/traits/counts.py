"""All the organs of one plant: their rows, their totals, and what the scan cannot tell of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float, Int

from phenojax.core.classes import COUNTED_CLASSES, ClassTable, class_label
from phenojax.core.flags import needs_points, uncertain
from phenojax.traits.doubts import organ_cues
from phenojax.traits.organs import Organ, measure_organs
from phenojax.traits.resolution import POINTS_TO_COUNT, Resolution
from phenojax.traits.totals import POD_MEANS, has_mixed_class, organ_totals, other_crop_totals

_NOTABLE_CLASS_SHARE = 0.01  # fewer points of a class, in no organ, are taken for outliers
_FLAGGED_UNGROUPED_SHARE = 0.2
_POINTS_TO_SIZE_PODS = 100  # on the median pod: with fewer, the tips are missed
_FLAGGED_ORGAN_SHARE = 0.2
_ORGAN_WARNINGS = {"poor_fit": "poor_organ_fits", "few_points": "sparse_organs"}


@dataclass
class OrganCounts:
    class_table: ClassTable
    crop: str | None
    organs: list[Organ] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    cues: dict[str, float] = field(default_factory=dict)
    ungrouped: list[str] = field(default_factory=list)  # classes with points, but no organs
    unseen: list[str] = field(default_factory=list)  # no points, but too small for the spacing

    def totals(self) -> dict[str, float]:
        """Every organ must have its `height_mm`."""
        uncounted = self.ungrouped + self.unseen
        totals = organ_totals(self.organs, self.class_table, uncounted, self.crop)
        empty = other_crop_totals(self.organs, self.ungrouped)
        if self.pod_size_shortfall() > 1:
            empty |= {*POD_MEANS, "seed_count"}
        return {column: value for column, value in totals.items() if column not in empty}

    def pod_size_shortfall(self) -> float:
        """How many times more points it takes to measure the pods."""
        return _POINTS_TO_SIZE_PODS / self.cues.get("points_per_pod", np.inf)


def count_organs(
    points: Float[np.ndarray, "points 3"],
    rows_of: Mapping[int, Int[np.ndarray, " _"]],
    instances: Int[np.ndarray, " points"],
    class_table: ClassTable,
    resolution: Resolution,
    methods: Mapping[str, str],
    crop: str | None,
) -> OrganCounts:
    """Every organ that has an instance gets a row, and is counted."""
    counts = OrganCounts(class_table, crop)
    flags = counts.flags
    if has_mixed_class(class_table):
        flags.append("uncounted_classes")
    absent = []
    for id_, names in class_table.items():
        if names[0] in ("stem", "main_stem", "background"):
            continue
        rows, own = rows_of[id_], instances[rows_of[id_]]
        grouped = rows[own > 0]
        organs = measure_organs(points.take(grouped, axis=0), instances[grouped], names, methods)
        counts.organs += organs
        flags += _warnings(organs, names)
        if names[0] not in COUNTED_CLASSES:
            continue
        counts.cues |= organ_cues(class_label(names), organs, own)
        limit = max(
            _NOTABLE_CLASS_SHARE * resolution.point_count, _FLAGGED_UNGROUPED_SHARE * len(rows)
        )
        if not organs and resolution.shortfall(names) > 1:
            absent.append((names, len(rows)))
        elif len(rows) - len(grouped) > limit:
            flags.append("ungrouped_points")
            counts.ungrouped += [] if organs else [names[0]]

    # Labels that show some fruit, and no point of another kind, say that there is none of it.
    has_fruit = any(organ["organ"] != "leaf" for organ in counts.organs)
    shortfalls = [counts.pod_size_shortfall()]
    for names, point_count in absent:
        if has_fruit and not point_count:
            flags.append(uncertain(f"{names[0]}_count"))
            continue
        (counts.ungrouped if point_count else counts.unseen).append(names[0])
        to_size = _POINTS_TO_SIZE_PODS / POINTS_TO_COUNT if names == ("pod",) else 1
        shortfalls.append(to_size * resolution.shortfall(names))
    if max(shortfalls) > 1:
        flags.append(needs_points(max(shortfalls) * resolution.point_count))
    return counts


def _warnings(organs: list[Organ], names: tuple[str, ...]) -> list[str]:
    """They point to `organs.csv`. No total rests on a boll's size, and a few bad fits are usual."""
    flags = ["outsize_organs"] if any("outsize" in organ["flags"] for organ in organs) else []
    if names in (("leaf",), ("pod",)):
        for flag, warning in _ORGAN_WARNINGS.items():
            if sum(flag in o["flags"] for o in organs) > _FLAGGED_ORGAN_SHARE * len(organs):
                flags.append(warning)
    return flags
