"""The stem's points, thinned and cleaned, in a frame that the plant itself fixes.

Lengths in that frame are shares of the stem system's size. As its grids turn, mirror and scale
with the plant, nothing measured on them depends on the file's pose, unit or point order.
"""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float, Int

from phenojax.core.classes import COUNTED_CLASSES, ClassTable
from phenojax.geometry.frame import Frame, canonical_axes, centred_columns
from phenojax.geometry.neighbours import nearest, point_spacing
from phenojax.geometry.voxels import voxel_means

MIN_POINTS = 20
_VOXEL = 1 / 350
_FINE_PER_VOXEL = 3
_MAX_VOXELS = 12_000
_SPACING_PROBES = 1024
_MIN_STEM_SHARE = 0.2  # of the points around a voxel; below it, the voxel is a labelling error


@dataclass(frozen=True)
class Organs:
    """Leaves and fruits, thinned."""

    points: Float[np.ndarray, "voxels 3"]
    organ: Int[np.ndarray, " voxels"]  # from 0; -1 where the labels have no instance
    is_leaf: Bool[np.ndarray, " voxels"]


@dataclass(frozen=True)
class StemSample:
    """Stem points at three resolutions: all, fine enough for circles, and voxels for the graph."""

    frame: Frame
    points: Float[np.ndarray, "points 3"]
    fine: Float[np.ndarray, "fine 3"]
    fine_is_main: Bool[np.ndarray, " fine"]
    fine_voxel: Int[np.ndarray, " fine"]
    voxels: Float[np.ndarray, "voxels 3"]
    spacing: float  # between voxels
    organs: Organs
    holds_fruit: bool  # pods or bolls are inside the stem class

    @property
    def step(self) -> float:
        """The shortest stretch of an axis that is resolved."""
        return 3 * self.spacing

    @property
    def has_main_label(self) -> bool:
        return int(self.fine_is_main.sum()) >= MIN_POINTS

    def coarsened(self, spacing: float) -> "StemSample":
        voxels, fine_voxel = voxel_means(self.fine, spacing)
        return replace(self, voxels=voxels, fine_voxel=fine_voxel, spacing=spacing)


def sample_stem(
    points: Float[np.ndarray, "points 3"],
    classes: Int[np.ndarray, " points"],
    instances: Int[np.ndarray, " points"],
    class_table: ClassTable,
) -> StemSample | None:
    """None if too little stem is left to trace."""
    stem_ids = ids_named(class_table, "stem", "main_stem")
    rows = np.flatnonzero(_among(classes, stem_ids))
    stem = points.take(rows, axis=0)
    frame = _own_frame(stem) if len(stem) >= MIN_POINTS else None
    if frame is None:
        return None
    stem = frame.to_upright(stem)
    main_ids = [id_ for id_ in stem_ids if "stem" not in class_table[id_]]
    is_main = _among(classes, main_ids)[rows]

    size = _VOXEL
    fine, point_fine = voxel_means(stem, size / _FINE_PER_VOXEL)
    voxels, fine_voxel = voxel_means(fine, size)
    fine_count = np.bincount(point_fine)

    organ_ids = [id_ for id_ in ids_named(class_table, *COUNTED_CLASSES) if id_ not in stem_ids]
    rows = np.flatnonzero(_among(classes, organ_ids))
    organs, organ_count = _thin_organs(
        frame.to_upright(points.take(rows, axis=0)),
        instances[rows],
        _among(classes, ids_named(class_table, "leaf"))[rows],
    )
    keep = _mostly_stem(voxels, np.bincount(fine_voxel, fine_count), organs.points, organ_count)
    keep = keep[fine_voxel]
    if keep.sum() < MIN_POINTS:
        return None
    fine_is_main = (np.bincount(point_fine, is_main) > fine_count / 2)[keep]
    fine = fine[keep]
    voxels, fine_voxel = voxel_means(fine, size)
    if len(voxels) > _MAX_VOXELS:
        size *= np.sqrt(len(voxels) / _MAX_VOXELS)
        voxels, fine_voxel = voxel_means(fine, size)
    return StemSample(
        frame=frame,
        points=stem,
        fine=fine,
        fine_is_main=fine_is_main,
        fine_voxel=fine_voxel,
        voxels=voxels,
        spacing=max(size, 0.8 * point_spacing(voxels, _SPACING_PROBES)),
        organs=organs,
        holds_fruit=any(set(class_table[id_]) & set(COUNTED_CLASSES) for id_ in stem_ids),
    )


def ids_named(class_table: ClassTable, *names: str) -> list[int]:
    """The ids that may mean any of these classes."""
    return [id_ for id_, meanings in class_table.items() if set(meanings) & set(names)]


def _among(classes: Int[np.ndarray, " points"], ids: list[int]) -> Bool[np.ndarray, " points"]:
    return np.isin(classes, ids, kind="sort")  # for so few ids, the default kind is far slower


def _own_frame(stem: Float[np.ndarray, "points 3"]) -> Frame | None:
    """Keeps z; x follows the stem's widest spread."""
    origin, columns = centred_columns(stem)
    rotation = np.eye(3)
    rotation[:2, :2], _, columns[:2] = canonical_axes(columns[:2])
    # These quantiles are order statistics, so they stay put when every point is given twice.
    columns.sort(axis=1)  # faster than `np.quantile`
    low, high = columns[:, np.ceil(np.multiply([0.010001, 0.989999], len(stem))).astype(int) - 1].T
    size = float(np.linalg.norm(high - low))
    return Frame(origin, rotation, 1 / size) if size > 0 else None


def _thin_organs(
    points: Float[np.ndarray, "points 3"],
    instances: Int[np.ndarray, " points"],
    is_leaf: Bool[np.ndarray, " points"],
) -> tuple[Organs, Int[np.ndarray, " voxels"]]:
    if not len(points):
        return Organs(points, np.zeros(0, int), is_leaf), np.zeros(0, int)
    voxels, voxel = voxel_means(points, 2 * _VOXEL)
    count = np.bincount(voxel)
    instance = np.zeros(len(voxels), instances.dtype)
    np.maximum.at(instance, voxel, instances)
    organ = np.unique(np.append(instance, [0]), return_inverse=True)[1][:-1] - 1
    return Organs(voxels, organ, np.bincount(voxel, is_leaf) > count / 2), count


def _mostly_stem(
    voxels: Float[np.ndarray, "voxels 3"],
    count: Float[np.ndarray, " voxels"],
    organ_voxels: Float[np.ndarray, "organ_voxels 3"],
    organ_count: Int[np.ndarray, " organ_voxels"],
) -> Bool[np.ndarray, " voxels"]:
    """False for voxels whose few stem points are scattered over a leaf or a fruit."""
    if not len(organ_voxels):
        return np.ones(len(voxels), bool)
    coarse, parent = voxel_means(voxels, 2 * _VOXEL)
    stem_count = np.bincount(parent, count)
    distance, index = nearest(np.concatenate([coarse, organ_voxels]), coarse, 6)
    weight = np.concatenate([stem_count, organ_count])[index] * (distance < 3 * _VOXEL)
    share = (weight * (index < len(coarse))).sum(axis=1) / weight.sum(axis=1)
    return (share >= _MIN_STEM_SHARE)[parent]
