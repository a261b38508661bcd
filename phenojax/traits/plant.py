"""All the traits of one labelled plant."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from phenojax.core.classes import ClassTable
from phenojax.core.flags import with_one_need
from phenojax.geometry.neighbours import nearest, point_spacing
from phenojax.geometry.outliers import body_mask, far_from
from phenojax.geometry.voxels import subsample
from phenojax.structure.find import Structure
from phenojax.traits.canopy import canopy_traits
from phenojax.traits.counts import count_organs
from phenojax.traits.doubts import with_doubts
from phenojax.traits.far_points import far_points
from phenojax.traits.methods import with_defaults
from phenojax.traits.organs import Organ
from phenojax.traits.resolution import Resolution
from phenojax.traits.stems import StemTraits, measure_stems
from phenojax.traits.table import PLANT_COLUMNS, needs_scale

_FEWEST_POINTS = 10
_PIECE_SHARE = 0.0005  # a smaller piece, apart from the rest, is an outlier
_FLAGGED_UNLABELLED_SHARE = 0.02
# An unlabelled part counts if it lies this many spacings apart, and is this share of the plant.
_PART_GAP, _NOTABLE_PART_SHARE = 3, 0.005
_PART_SAMPLE = 50_000


@dataclass(frozen=True)
class Drawing:
    """Where the plant's height and main stem were measured, in the frame of the points."""

    ground: float  # the plant's height starts at this z
    top: Float[np.ndarray, "3"]  # and ends at this point
    centreline: Float[np.ndarray, "vertices 3"] | None


@dataclass(frozen=True)
class Measurements:
    """Values by column name. A column that is missing could not be measured."""

    plant: dict[str, float | int]
    organs: list[dict[str, Any]]  # instance, organ, x, y, z, flags (a list) and traits
    flags: list[str]
    drawing: Drawing | None = field(default=None, compare=False)
    internodes_mm: list[float] = field(default_factory=list)  # from the base up
    cues: dict[str, float] = field(default_factory=dict, compare=False)  # see `doubts`
    structure: Structure | None = field(default=None, compare=False, repr=False)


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
    """Measures upright points, which are in millimetres if `scaled`.

    `base_offset_mm` is the length of stem hidden below what the scan shows.
    """
    methods = with_defaults(methods)
    rows_of = {id_: np.flatnonzero(classes == id_) for id_ in class_table}
    living = [id_ for id_, names in class_table.items() if names[0] != "background"]
    size = sum(len(rows_of[id_]) for id_ in living)
    if size < _FEWEST_POINTS:
        return Measurements({}, [], ["no_plant"])
    flags = [] if scaled else ["no_scale"]
    if len(points) - sum(map(len, rows_of.values())) > _FLAGGED_UNLABELLED_SHARE * size:
        flags.append("partly_labelled")
    labelled = np.zeros(len(points), bool)
    for rows in rows_of.values():
        labelled[rows] = True
    if incomplete := _has_unlabelled_part(points, labelled, size):
        flags.append("unlabelled_parts")

    resolution = Resolution.of(points, classes, instances, class_table, scaled)
    counts = count_organs(points, rows_of, instances, class_table, resolution, methods, crop)
    organs = counts.organs
    flags += counts.flags

    stems = measure_stems(
        points,
        classes,
        instances,
        class_table,
        scaled=scaled,
        diameter_method=methods["stem_diameter"],
    )
    flags += stems.flags
    organs += _branch_rows(stems, first_instance=int(instances.max(initial=0)) + 1)

    if size < len(points):
        points = points.take(np.concatenate([rows_of[id_] for id_ in living]), axis=0)
    columns = np.ascontiguousarray(points.T)
    kept = body_mask(columns.T, _PIECE_SHARE, voxels_per_spread=24)
    if (far := kept & far_points(points, resolution.sample)).any():
        before = np.ptp(points[kept], axis=0)
        kept &= ~far
        flags += ["far_points"] if (before > np.ptp(points[kept], axis=0)).any() else []
    body = (columns if kept.all() else columns.compress(kept, axis=1)).T
    if stems.base is None:
        flags.append("no_stem_base")
    base = body[:, 2].min() if stems.base is None else min(stems.base[2], body[:, 2].max())
    ground = float(base) - base_offset_mm
    for organ in organs:
        organ["height_mm"] = organ["z"] - ground
    if methods["plant_height"] == "z_range":
        top = columns[:, columns[2].argmax()]
        height = float(np.ptp(columns[2])) + base_offset_mm
    else:
        top = body[body[:, 2].argmax()]
        height = float(top[2]) - ground
    drawing = Drawing(float(top[2]) - height, top.copy(), stems.centreline)

    plant = {"plant_height_mm": height, **_stem_traits(stems, base_offset_mm)}
    plant |= counts.totals()
    if scaled:
        canopy = canopy_traits(body)
        plant |= canopy
        flags += [] if canopy else ["flat_plant"]
    plant = {name: plant[name] for name in PLANT_COLUMNS if name in plant}
    internodes = stems.internode_lengths if scaled else None
    if incomplete:
        plant, internodes = {}, None
    if not scaled:
        plant, organs = _without_lengths(plant), [_without_lengths(organ) for organ in organs]
    internodes_mm = [] if internodes is None else internodes.tolist()
    cues = counts.cues | stems.cues
    flags = with_doubts(with_one_need(flags), plant, cues)
    return Measurements(plant, organs, flags, drawing, internodes_mm, cues, stems.structure)


def _has_unlabelled_part(
    points: Float[np.ndarray, "points 3"], labelled: Bool[np.ndarray, " points"], plant_size: int
) -> bool:
    """Whether the labels leave out a part that could hold organs. Outliers hide nothing."""
    if np.count_nonzero(~labelled) < _NOTABLE_PART_SHARE * plant_size:
        return False
    rows = subsample(points, _PART_SAMPLE)
    sample, known = points[rows], labelled[rows]
    if known.all() or not known.any():
        return not known.any()
    reach, unknown = _PART_GAP * point_spacing(sample), sample[~known]
    apart = far_from(sample[known], unknown, reach)
    on_a_surface = nearest(unknown, unknown, 5)[0][:, -1] < reach
    return bool(
        (apart & on_a_surface).sum() / len(sample) > _NOTABLE_PART_SHARE * plant_size / len(points)
    )


def _stem_traits(stems: StemTraits, base_offset_mm: float) -> dict[str, float]:
    length, internodes = stems.main_stem_length, stems.internode_lengths
    traits = {
        "main_stem_length_mm": None if length is None else length + base_offset_mm,
        "stem_diameter_mm": stems.diameter,
        "stem_diameter_residual_mm": stems.diameter_residual,
        "stem_diameter_arc_deg": stems.diameter_arc_deg,
        "node_count": stems.node_count,
    }
    if stems.branches is not None:
        traits["branch_count"] = len(stems.branches)
        traits["primary_branch_count"] = sum(branch.is_primary for branch in stems.branches)
    if internodes is not None and len(internodes):
        traits["internode_length_mm"] = float(np.mean(internodes))
    return {name: value for name, value in traits.items() if value is not None}


def _branch_rows(stems: StemTraits, first_instance: int) -> list[Organ]:
    return [
        {
            "instance": instance,
            "organ": "branch",
            **dict(zip("xyz", branch.junction.tolist(), strict=True)),
            "length_mm": branch.length,
            "angle_deg": branch.angle_deg,
            "flags": [],
        }
        for instance, branch in enumerate(stems.branches or [], start=first_instance)
    ]


def _without_lengths(row: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in row.items() if not needs_scale(name)}
