"""A plant's counts, sums and means over its organs."""

from collections.abc import Collection
from statistics import fmean

from phenojax.core.classes import COUNTED_CLASSES, ClassTable
from phenojax.core.crops import CROPS
from phenojax.traits.organs import Organ

_FRUITING_FORMS = {"bud", "flower", "boll"}
POD_MEANS = {
    "mean_pod_length_mm": "length_mm",
    "mean_pod_width_mm": "width_mm",
    "mean_pod_thickness_mm": "thickness_mm",
    "seeds_per_pod": "seed_count",
}
_LEAST_MEASURED_SHARE = 0.5  # of the leaves, for a total over all of them
# A mean rests on this many sound pods, and this share of all. Or else on nearly all of a few.
_FEWEST_SOUND, _LEAST_SOUND_SHARE, _NEARLY_ALL = 5, 0.25, 0.75


def organ_totals(
    organs: list[Organ], class_table: ClassTable, ungrouped: Collection[str], crop: str | None
) -> dict[str, float]:
    """`ungrouped` names the classes that were not, or cannot be, divided into organs."""
    totals: dict[str, float] = {}
    named = {name for names in class_table.values() for name in names}
    is_soybean = crop == "soybean" or (crop is None and _crops_with(named) == {"soybean"})
    for name in COUNTED_CLASSES:
        if _told_apart({name}, class_table) and name not in ungrouped:
            totals[f"{name}_count"] = sum(organ["organ"] == name for organ in organs)
    if _told_apart(_FRUITING_FORMS, class_table) and _FRUITING_FORMS.isdisjoint(ungrouped):
        totals["fruiting_form_count"] = sum(
            organ["organ"].split("|")[0] in _FRUITING_FORMS for organ in organs
        )

    if "leaf_count" in totals:
        areas = [organ["area_mm2"] for organ in organs if "area_mm2" in organ]
        if len(areas) >= _LEAST_MEASURED_SHARE * totals["leaf_count"]:
            totals["leaf_area_mm2"] = float(sum(areas))
        soybean_labels = any("pod" in names and len(names) > 1 for names in class_table.values())
        if is_soybean or (crop is None and (totals.get("pod_count") or soybean_labels)):
            totals["trifoliate_count"] = totals["leaf_count"] // 3
    if "pod_count" in totals:
        totals |= _pod_totals([organ for organ in organs if organ["organ"] == "pod"])
        # Without pods, there are 0 seeds only on a plant that is known to be soybean.
        if not totals["pod_count"] and is_soybean:
            totals["seed_count"] = 0
    return totals


def other_crop_totals(organs: list[Organ], ungrouped: Collection[str]) -> set[str]:
    """The totals that do not apply, where the plant's own organs show which crop it is.

    The standard classes are those of both crops, so a class table does not tell.
    """
    seen = {name for organ in organs for name in organ["organ"].split("|")}
    crops = _crops_with({*seen, *ungrouped})
    others = CROPS.keys() - crops if crops else ()
    return {total for crop in others for total in CROPS[crop].counts}


def has_mixed_class(class_table: ClassTable) -> bool:
    """Whether some organ is labelled, but in one class with another."""
    return any(
        len(names) > 1 and set(names) & set(COUNTED_CLASSES) for names in class_table.values()
    )


def _crops_with(organ_names: set[str]) -> set[str]:
    return {name for name, crop in CROPS.items() if crop.organs & organ_names}


def _told_apart(wanted: set[str], class_table: ClassTable) -> bool:
    """Whether some class ids stand for these organs, and none mixes them with others."""
    ids = [set(names) for names in class_table.values() if not wanted.isdisjoint(names)]
    return bool(ids) and all(names <= wanted for names in ids)


def _pod_totals(pods: list[Organ]) -> dict[str, float]:
    if not pods:
        return {}
    totals = {"lowest_pod_height_mm": min(pod["height_mm"] for pod in pods)}
    sound = [pod for pod in pods if {"poor_fit", "outsize"}.isdisjoint(pod["flags"])]
    fewest = max(_LEAST_SOUND_SHARE * len(pods), min(_FEWEST_SOUND, _NEARLY_ALL * len(pods)))
    for mean, trait in POD_MEANS.items():
        values = [pod[trait] for pod in sound if trait in pod]
        if len(values) >= fewest:
            totals[mean] = fmean(values)
    if "seeds_per_pod" in totals:
        totals["seed_count"] = round(totals["seeds_per_pod"] * len(pods))
    return totals
