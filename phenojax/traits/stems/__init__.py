"""The main stem, its nodes and its branches."""

from phenojax.traits.stems.diameter import DIAMETER_METHODS
from phenojax.traits.stems.measure import Branch, StemTraits, measure_stems

__all__ = ["DIAMETER_METHODS", "Branch", "StemTraits", "measure_stems"]
