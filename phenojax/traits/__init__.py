"""Labelled cloud to measurements."""

from phenojax.traits.methods import parse_methods
from phenojax.traits.plant import Measurements, measure_plant
from phenojax.traits.table import ORGAN_COLUMNS, PLANT_COLUMNS, SERIES_COLUMNS

__all__ = [
    "ORGAN_COLUMNS",
    "PLANT_COLUMNS",
    "SERIES_COLUMNS",
    "Measurements",
    "measure_plant",
    "parse_methods",
]
