"""The traits of one plant's stem, read from its graph."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float, Int

from phenojax.core.classes import ClassTable
from phenojax.core.errors import InputError
from phenojax.geometry.polylines import angle_between, fit_line
from phenojax.structure.find import MIN_POINTS, Structure, find_structure
from phenojax.structure.graph import Axis
from phenojax.structure.sampling import IS_STEM, roles_of
from phenojax.traits.stems.diameter import DIAMETER_METHODS, measure_diameter
from phenojax.traits.stems.doubts import doubts_of

_DIAMETER_HEIGHT_MM = 10.0
_ANGLE_WINDOW_MM = 40.0
_NOMINAL_SIZE_MM = 500.0  # without a scale, those two are the same shares of the plant as here
_MIN_SLENDERNESS = 2  # length over radius; less is a clump


@dataclass(frozen=True)
class Branch:
    junction: Float[np.ndarray, "3"]
    length: float
    angle_deg: float
    is_primary: bool = True  # it grows from the main stem


@dataclass(frozen=True)
class StemTraits:
    """In the frame and unit of the points. None could not be measured, and `flags` says why."""

    base: Float[np.ndarray, "3"] | None = None
    main_stem_length: float | None = None
    diameter: float | None = None
    diameter_residual: float | None = None
    diameter_arc_deg: float | None = None
    node_count: int | None = None
    internode_lengths: Float[np.ndarray, " internodes"] | None = None
    branches: list[Branch] | None = None
    centreline: Float[np.ndarray, "vertices 3"] | None = None
    flags: list[str] = field(default_factory=list)
    cues: dict[str, float] = field(default_factory=dict)  # see `traits.doubts`
    structure: Structure | None = field(default=None, repr=False)  # it has the `graph`


def measure_stems(
    points: Float[np.ndarray, "points 3"],
    classes: Int[np.ndarray, " points"],
    instances: Int[np.ndarray, " points"],
    class_table: ClassTable,
    *,
    scaled: bool,
    diameter_method: str = DIAMETER_METHODS[0],
) -> StemTraits:
    """Measures the stem of a whole, upright plant, whose points are in millimetres if `scaled`."""
    if diameter_method not in DIAMETER_METHODS:
        raise InputError(
            f"Unknown stem diameter method '{diameter_method}'. "
            f"The choices are {', '.join(DIAMETER_METHODS)}."
        )
    roles = roles_of(classes, class_table)
    stem = points.compress(roles == IS_STEM, axis=0)
    if len(stem) < MIN_POINTS or not np.ptp(stem[:: 1 + len(stem) // 999], axis=0).any():
        return StemTraits(flags=["too_few_stem_points" if len(stem) else "no_stem"])
    structure = find_structure(points, classes, instances, class_table)
    if not structure:
        return StemTraits(flags=["stem_not_traced"])
    graph, main = structure.graph, structure.graph.main_stem
    if main.length < _MIN_SLENDERNESS * np.median(main.radii):
        return StemTraits(flags=["stem_not_traced"])

    millimetre = 1.0 if scaled else 1 / structure.frame.scale / _NOMINAL_SIZE_MM
    window = _ANGLE_WINDOW_MM * millimetre
    branches = [
        Branch(b.line[0], b.length, opening_deg(b, graph.axes[b.parent], window), b.parent == 0)
        for b in graph.branches
    ]
    fit = measure_diameter(stem, main, _DIAMETER_HEIGHT_MM * millimetre, diameter_method)
    doubts = doubts_of(structure, fit, plant_points=int((roles >= 0).sum()))
    return StemTraits(
        base=main.line[0],
        main_stem_length=main.length,
        diameter=None if fit is None else fit.diameter,
        diameter_residual=None if fit is None else fit.residual,
        diameter_arc_deg=None if fit is None else fit.arc_deg,
        node_count=len(main.nodes) if doubts.shows_nodes else None,
        internode_lengths=np.diff(main.nodes) if doubts.shows_nodes else None,
        branches=branches if doubts.shows_branches else None,
        centreline=main.line,
        flags=doubts.flags,
        cues=doubts.cues,
        structure=structure,
    )


def opening_deg(branch: Axis, parent: Axis, window: float) -> float:
    """Between lines through the first `window` of the two axes that leave the junction."""
    places = np.linspace(0, window, 9)
    # An axis that ends at the junction is continued as it arrived.
    start = branch.junction - (window / 2 if parent.length - branch.junction < window / 4 else 0)
    onward, outward = fit_line(parent.at(start + places))[1], fit_line(branch.at(places))[1]
    return float(np.degrees(angle_between(onward, outward)))
