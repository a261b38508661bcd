"""All the traits of one plant's stem."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float, Int

from phenojax.core.classes import ClassTable
from phenojax.core.errors import InputError
from phenojax.traits.stems.apex import trace_main_stem
from phenojax.traits.stems.attachments import find_attachments
from phenojax.traits.stems.axes import split_axes
from phenojax.traits.stems.branches import select_branches
from phenojax.traits.stems.diameter import DIAMETER_METHODS, measure_diameter
from phenojax.traits.stems.forks import trace_forks
from phenojax.traits.stems.nodes import find_nodes
from phenojax.traits.stems.sample import StemSample, ids_named, sample_stem
from phenojax.traits.stems.tree import StemTree, grow_tree

_DIAMETER_HEIGHT_MM = 10.0
_ANGLE_WINDOW_MM = 40.0
_NOMINAL_SIZE_MM = 500.0  # without a scale, those two are the same shares of the plant as here

_MIN_RINGS = 3
_MIN_SLENDERNESS = 3  # length over radius; less is a clump
_STOUT = 1.5  # radius over ring width
_SPARSE_STEP = 0.025  # of the plant's size: from here on small parts are missed
_COARSEST_STEP = 0.1  # and from here on whole branches
_LONG_GAPS = 0.15  # of the main stem's length
_MIN_TRACED_SHARE = 0.7  # of the stem's surface


@dataclass(frozen=True)
class Branch:
    junction: Float[np.ndarray, "3"]
    length: float
    angle_deg: float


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
    sample = sample_stem(points, classes, instances, class_table)
    if sample is None:
        has_stem = np.isin(classes, ids_named(class_table, "stem", "main_stem")).any()
        return StemTraits(flags=["too_few_stem_points" if has_stem else "no_stem"])
    is_sparse = sample.step > _SPARSE_STEP
    resolves_branches = sample.step < _COARSEST_STEP
    sample, tree = _grown_at_its_thickness(sample)
    main = split_axes(tree)
    if len(main.rings) < _MIN_RINGS:
        return StemTraits(flags=["too_few_stem_points"])
    attachments = find_attachments(sample, tree)
    stem = trace_main_stem(sample, tree, main, attachments)
    if stem.length < _MIN_SLENDERNESS * np.median(stem.radii):
        return StemTraits(flags=["stem_not_traced"])

    scale = sample.frame.scale
    millimetre = scale if scaled else 1 / _NOMINAL_SIZE_MM
    forks = trace_forks(tree, main, stem.line)
    nodes = find_nodes(sample, stem, main, forks, attachments)
    branches = [
        Branch(
            sample.frame.to_input(fork.line[0]),
            fork.length / scale,
            fork.angle_deg(_ANGLE_WINDOW_MM * millimetre),
        )
        for fork in select_branches(sample, tree, main, forks, attachments)
    ]
    fit = measure_diameter(sample.points, stem, _DIAMETER_HEIGHT_MM * millimetre, diameter_method)
    flags = {
        "stem_gaps": tree.gap[main.rings].sum() > _LONG_GAPS * stem.length,
        "stem_in_pieces": np.isin(tree.fine_ring, tree.order).mean() < _MIN_TRACED_SHARE,
        "no_stem_diameter": fit is None,
        "poor_stem_fit": fit is not None and not fit.is_sound,
        "no_nodes": not len(nodes),
        "sparse_stem": is_sparse,
    }
    centreline = sample.frame.to_input(stem.line)
    return StemTraits(
        base=centreline[0],
        main_stem_length=stem.length / scale,
        diameter=None if fit is None else fit.diameter / scale,
        diameter_residual=None if fit is None else fit.residual / scale,
        diameter_arc_deg=None if fit is None else fit.arc_deg,
        node_count=len(nodes) or None,
        internode_lengths=np.diff(nodes) / scale if len(nodes) else None,
        branches=branches if resolves_branches else None,
        centreline=centreline,
        flags=[name for name, raised in flags.items() if raised],
    )


def _grown_at_its_thickness(sample: StemSample) -> tuple[StemSample, StemTree]:
    """Rings much narrower than the stem is thick fall apart, so a stout stem gets wider ones."""
    tree = grow_tree(sample)
    stoutness = float(np.quantile(tree.radii[tree.fine_ring], 0.75)) / sample.step
    if stoutness <= _STOUT:
        return sample, tree
    sample = sample.coarsened(sample.spacing * 1.2 * stoutness / _STOUT)
    return sample, grow_tree(sample)
