"""What is known of each crop before any scan is seen."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Crop:
    organs: frozenset[str]  # the classes that no other crop has
    counts: frozenset[str]  # the columns that mean nothing for another crop
    height_mm: tuple[float, float]  # from just out of the ground to well above the tallest plant
    # The surface that a scan shows of a typical organ, with both faces of a leaf.
    organ_areas_mm2: Mapping[str, float] = field(default_factory=dict)
    ontology_ids: Mapping[str, str] = field(default_factory=dict)  # Crop Ontology's, by column
    has_growth_periods: bool = False


SOYBEAN = Crop(
    organs=frozenset({"pod"}),
    counts=frozenset({"pod_count", "seed_count"}),
    height_mm=(20, 2000),
    organ_areas_mm2={"leaf": 3500, "pod": 650},
    ontology_ids={
        "plant_height_mm": "CO_336:0000027",
        "stem_diameter_mm": "CO_336:0000189",
        "pod_count": "CO_336:0000236",
        "lowest_pod_height_mm": "CO_336:0000024",
        "mean_pod_length_mm": "CO_336:0000066",
    },
)
COTTON = Crop(
    organs=frozenset({"bud", "boll"}),
    counts=frozenset({"bud_count", "boll_count", "fruiting_form_count"}),
    height_mm=(20, 2500),
    organ_areas_mm2={"leaf": 10_000, "bud": 650, "flower": 5000, "boll": 6000},
    ontology_ids={
        "plant_height_mm": "CO_358:0000032",
        "stem_diameter_mm": "CO_358:0000752",
        "boll_count": "CO_358:0000779",
    },
    has_growth_periods=True,
)
CROPS = {"soybean": SOYBEAN, "cotton": COTTON}

_ANY_CROP = Crop(organs=frozenset(), counts=frozenset(), height_mm=(10, 5000))


def crop_named(name: str | None) -> Crop:
    """A model of the user's own plants, or a labelled file, may be of any crop."""
    return CROPS.get(name or "", _ANY_CROP)


def ontology_ids(column: str, crop: str | None = None) -> list[str]:
    """The trait's id for this crop, or for every crop if it is not known."""
    crops = [CROPS[crop]] if crop in CROPS else CROPS.values()
    return [each.ontology_ids[column] for each in crops if column in each.ontology_ids]
