"""The one trait table. The results' columns and the trait dictionary both come from it."""

from dataclasses import dataclass

SIMULATED = "simulated plants only"

_UNITS = {
    "_mm_per_day": "mm/day",
    "_mm2_per_day": "mm²/day",
    "_per_day": "1/day",
    "_mm": "mm",
    "_mm2": "mm²",
    "_mm3": "mm³",
    "_deg": "degrees",
    "_percent": "%",
    "_days": "days",
    "_count": "count",
}


@dataclass(frozen=True)
class Trait:
    """One column of the results. Its unit is the end of its name."""

    name: str
    method: str
    checked_on: str = SIMULATED

    @property
    def unit(self) -> str:
        return next((unit for end, unit in _UNITS.items() if self.name.endswith(end)), "")


def needs_scale(column: str) -> bool:
    return "_mm" in column


_CONFIDENCE = Trait(
    "confidence",
    "0 to 1: how sure the model is of the labels; empty for labels that came with the file.",
    "not a measurement",
)

PLANT_TRAITS = (
    Trait(
        "plant_height_mm",
        "Highest point of any organ above the stem base, measured vertically. The soybean "
        "ontology's own variable stops at the top node instead.",
    ),
    Trait("canopy_width_mm", "Largest horizontal distance between two points of the plant."),
    Trait("hull_volume_mm3", "Volume of the plant's convex hull."),
    Trait("main_stem_length_mm", "Length of the main stem's centreline, from base to tip."),
    Trait(
        "stem_diameter_mm",
        "Pratt circle fit to the lowest 10 mm of the main stem, across its local axis. The "
        "soybean ontology's own variable is taken higher, above the unifoliate node.",
    ),
    Trait("stem_diameter_residual_mm", "Root mean square distance of the points from that circle."),
    Trait("stem_diameter_arc_deg", "How much of that circle the scan covers."),
    Trait(
        "node_count",
        "Places on the main stem that bear, or once bore, a leaf, a branch or a fruit. The tip is "
        "one, unless the stem is bare. On maize and sorghum, they are the leaves' collars.",
    ),
    Trait("internode_length_mm", "Mean distance between neighbouring nodes, along the main stem."),
    Trait(
        "branch_count",
        "Side shoots of every order. One leaf's petiole and one fruit's stalk are not branches; on "
        "a bare stem every long side axis is.",
        "real soybean stems",
    ),
    Trait("primary_branch_count", "Those branches that grow from the main stem itself."),
    Trait(
        "leaf_count",
        "Leaf instances. On soybean, and on other compound leaves, these are leaflets.",
        "real tobacco, tomato and sorghum seedlings",
    ),
    Trait(
        "trifoliate_count",
        "Soybean only: `leaf_count` divided by three, rounded down, which leaves out the two "
        "unifoliate leaves.",
    ),
    Trait("leaf_area_mm2", "Sum of the leaves' one-sided areas.", "real maize leaves"),
    Trait("pod_count", "Pod instances. Empty if the points are over 4 mm apart."),
    Trait(
        "lowest_pod_height_mm",
        "Height of the lowest pod's centroid above the stem base.",
    ),
    Trait(
        "mean_pod_length_mm",
        "Mean of the pods' `length_mm`, without those with `poor_fit` or `outsize`. It needs a "
        "quarter of the pods, and five of them or nearly all. So do the next three.",
    ),
    Trait("mean_pod_width_mm", "Mean of the pods' `width_mm`."),
    Trait("mean_pod_thickness_mm", "Mean of the pods' `thickness_mm`."),
    Trait("seeds_per_pod", "Mean of the pods' `seed_count`."),
    Trait(
        "seed_count",
        "`seeds_per_pod` times `pod_count`, rounded. Without pods, it is 0 only if the model or "
        "the classes are those of soybean.",
    ),
    Trait(
        "bud_count",
        "Bud (square) instances. Empty if the points are over 4 mm apart. But if such a scan shows "
        "other fruit and no bud point, it is 0, with `uncertain_bud_count`.",
    ),
    Trait("flower_count", "Flower instances."),
    Trait("boll_count", "Boll instances, green or open."),
    Trait(
        "fruiting_form_count",
        "Buds + flowers + bolls. It is known even where the labels do not tell them apart.",
    ),
    Trait("growth_period", "Cotton's growth period, 1 to 4."),
    _CONFIDENCE,
)

ORGAN_TRAITS = (
    Trait("height_mm", "Height of `x`, `y`, `z` above the stem base."),
    Trait(
        "length_mm",
        "Pod, branch: along the centreline from base to tip. Leaf: along the blade, following "
        "its bend. Boll: along its axis.",
    ),
    Trait(
        "width_mm",
        "Pod: what calipers read across the widest section, on its longer axis. Leaf: across "
        "the widest part, following its fold. Boll: the largest diameter across its axis.",
    ),
    Trait("thickness_mm", "Pod: the shorter axis of the thickest section."),
    Trait(
        "area_mm2",
        "Leaf: area of the surface midway between its two faces, so one-sided whether the scan "
        "gives a sheet or a thick shell. Parts that the scan misses are not counted.",
        "real maize leaves",
    ),
    Trait(
        "volume_mm3",
        "Boll: volume of a smooth body fitted to it, without the bracts that stand out.",
    ),
    Trait(
        "angle_deg",
        "Branch: opening between the two axes that leave the junction, over their first 40 mm.",
        "real soybean stems",
    ),
    Trait("inclination_deg", "Leaf: angle between the blade's plane and the horizontal."),
    Trait(
        "seed_count",
        "Pod: number of swellings along its outline. A pod with no waist counts as one seed.",
    ),
    _CONFIDENCE,
)

SERIES_TRAITS = (
    Trait("scan_count", "Dates with a usable scan. Failed scans are left out, never read as zero."),
    Trait("span_days", "Days from the first of those dates to the last."),
    Trait(
        "shedding_rate_percent",
        "100 x (peak - last) / peak of buds + flowers + bolls; also called the bell drop rate. A "
        "lower bound, since new buds hide lost ones. Empty until the last scan has bolls and no "
        "buds, and if no scan was made while a third of the count was buds or flowers.",
    ),
    Trait(
        "peak_fruit_count",
        "Most buds + flowers + bolls on any date. A count that one date alone shows is passed over "
        "if three dates agree on the next count. So is one that comes and goes within two weeks, "
        "if two dates agree on one less or it is over 1.5 times the next.",
    ),
    Trait("last_fruit_count", "Buds + flowers + bolls on the last date."),
    Trait("height_growth_mm_per_day", "Least-squares slope of `plant_height_mm` over the days."),
    Trait("main_stem_growth_mm_per_day", "The same for `main_stem_length_mm`."),
    Trait("leaf_area_growth_mm2_per_day", "The same for `leaf_area_mm2`."),
    Trait("leaves_per_day", "The same for `leaf_count`."),
)

# Trait columns only: the results put their own keys (file, instance, plant, flags) before them.
PLANT_COLUMNS = tuple(trait.name for trait in PLANT_TRAITS)
ORGAN_COLUMNS = tuple(trait.name for trait in ORGAN_TRAITS)
SERIES_COLUMNS = tuple(trait.name for trait in SERIES_TRAITS)
