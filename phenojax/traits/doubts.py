"""Which of a plant's traits are in doubt.

A cue is something that the scan itself shows, such as the points on a leaf. `doubt_limits.json`
has, for each column, the range of a cue within which simulated plants mostly come out right.
`python benchmarks/resolution.py --fit` writes it.
"""

import json
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path

import numpy as np
from jaxtyping import Int

from phenojax.core.flags import uncertain
from phenojax.traits.organs import Organ
from phenojax.traits.resolution import organ_sizes
from phenojax.traits.table import PLANT_COLUMNS

Limits = Mapping[str, Mapping[str, float]]  # by column, then by cue

LIMITS_FILE = Path(__file__).with_name("doubt_limits.json")
ORGAN_OF = {
    "plant_height_mm": "leaf",
    "canopy_width_mm": "leaf",
    "leaf_count": "leaf",
    "trifoliate_count": "leaf",
    "leaf_area_mm2": "leaf",
    "pod_count": "pod",
    "lowest_pod_height_mm": "pod",
    "mean_pod_length_mm": "pod",
    "mean_pod_width_mm": "pod",
    "seed_count": "pod",
    "bud_count": "bud",
    "flower_count": "flower",
    "boll_count": "boll",
}
STEM_CUES = {  # see `stems.doubts`
    "main_stem_length_mm": ("points_along_stem", "length_spread"),
    "stem_diameter_mm": ("points_across_stem", "stem_roughness"),
    "node_count": ("points_along_internode", "node_spread"),
    "internode_length_mm": ("points_along_internode", "internode_spread"),
    "branch_count": ("points_along_stem", "branch_doubt"),
}
# These come from the same organs and points as others, and share their doubts.
FOLLOWS = {
    "trifoliate_count": ("leaf_count",),
    "primary_branch_count": ("branch_count",),
    "internode_length_mm": ("node_count",),
    "hull_volume_mm3": ("plant_height_mm", "canopy_width_mm"),
    "mean_pod_thickness_mm": ("mean_pod_width_mm",),
    "seed_count": ("pod_count",),
    "seeds_per_pod": ("seed_count",),
    "fruiting_form_count": ("bud_count", "flower_count", "boll_count"),
}
_ODD = {"poor_fit", "outsize", "few_points"}


def organ_cues(
    name: str, organs: list[Organ], instances: Int[np.ndarray, " points"]
) -> dict[str, float]:
    """The cues of one class, from its organs and the instance of each of its points."""
    if not organs:
        return {}
    sizes = organ_sizes(instances)
    return {
        f"points_per_{name}": float(np.median(sizes)),
        f"{name}_count": len(organs),
        f"odd_{name}_share": float(np.mean([not _ODD.isdisjoint(o["flags"]) for o in organs])),
        f"ungrouped_{name}_share": float(1 - sizes.sum() / len(instances)),
    }


def cues_for(column: str) -> list[str]:
    """Those that may have a limit. Leaves hide every other organ."""
    if not (name := ORGAN_OF.get(column)):
        return [*STEM_CUES[column], "leaf_count"]
    own = f"points_per_{name}", f"odd_{name}_share", f"ungrouped_{name}_share"
    return [*own, "stem_roughness", "leaf_count"]


def is_beyond(cue: str, value: float, limit: float) -> bool:
    """A scan can have too few points, and too much of any other cue."""
    return value < limit if cue.startswith("points_") else value > limit


def with_doubts(flags: list[str], written: Collection[str], cues: Mapping[str, float]) -> list[str]:
    """The flags, with an `uncertain_` one for each written column in doubt, and no other."""
    named = {uncertain(column): column for column in PLANT_COLUMNS}
    doubted = {named[flag] for flag in flags if flag in named} | {
        column
        for column, limits in _limits().items()
        for cue, limit in limits.items()
        if cue in cues and is_beyond(cue, cues[cue], limit)
    }
    return [flag for flag in dict.fromkeys(flags) if flag not in named] + [
        uncertain(column) for column in written if doubted & {column, *FOLLOWS.get(column, ())}
    ]


@cache
def _limits() -> Limits:
    return json.loads(LIMITS_FILE.read_text("utf-8"))
