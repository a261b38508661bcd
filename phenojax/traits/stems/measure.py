"""The traits of one plant's stem, read from its graph."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float, Int

from phenojax.core.classes import ClassTable
from phenojax.core.errors import InputError
from phenojax.geometry.polylines import angle_between, fit_line
from phenojax.structure.find import MIN_POINTS, Structure, find_structure
from phenojax.structure.graph import Axis, PlantGraph
from phenojax.structure.sampling import IS_STEM, roles_of

_DIAMETER_HEIGHT_MM = 10.0
_ANGLE_WINDOW_MM = 40.0
_NOMINAL_SIZE_MM = 500.0  # without a scale, those two are the same shares of the plant as here


def opening_deg(branch: Axis, parent: Axis, window: float) -> float:
    """Between lines through the first `window` of the two axes that leave the junction."""
    places = np.linspace(0, window, 9)
    # An axis that ends at the junction is continued as it arrived.
    start = branch.junction - (window / 2 if parent.length - branch.junction < window / 4 else 0)
    onward, outward = fit_line(parent.at(start + places))[1], fit_line(branch.at(places))[1]
    return float(np.degrees(angle_between(onward, outward)))
