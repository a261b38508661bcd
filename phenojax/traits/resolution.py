"""Which organs a scan is dense enough to show."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from phenojax.core.classes import COUNTED_CLASSES, ClassTable
from phenojax.core.crops import CROPS
from phenojax.geometry.neighbours import nearest, point_spacing, spacing_on
from phenojax.geometry.voxels import subsample
from phenojax.traits.far_points import far_points

POINTS_TO_COUNT = 40  # on a typical fruit: with fewer, it is not told from its neighbours
_FEWEST_LEAF_POINTS, _FEWEST_FRUIT_POINTS = 5, 12
# Of a typical organ's points. A small one counts only if the model is sure, a speck never.
_SMALL_SHARE, _SPECK_SHARE = 0.04, 0.01
_SMALL_BOLL_SHARE = 0.15  # bolls differ less in size, and a dry leaf looks like a small one
_SURE_SCORE = 0.7
_TOUCHING_SPACINGS = 2.0
_SAMPLE = 8000


@dataclass(frozen=True)
class Resolution:
    """How densely one plant is scanned."""

    point_count: int
    sample: Float[np.ndarray, "sample 3"]
    spacing_mm: float | None  # None without a scale
    points_per_leaf: float | None

    @classmethod
    def of(
        cls,
        points: Float[np.ndarray, "points 3"],
        classes: Int[np.ndarray, " points"],
        instances: Int[np.ndarray, " points"],
        class_table: ClassTable,
        scaled: bool,
    ) -> "Resolution":
        living = _in_classes(classes, [i for i, n in class_table.items() if n[0] != "background"])
        count = int(np.count_nonzero(living))
        if not count:
            return cls(0, points[:0], None, None)
        sample = points[subsample(points, _SAMPLE * len(points) // count) & living]
        # A point that is given twice shows no more, and the sample holds both copies or neither.
        distinct = np.sort(np.unique(sample, axis=0, return_index=True)[1])
        share = len(distinct) / len(sample) if len(sample) else 1
        spacing_share, sample = np.sqrt(len(sample) / count), sample[distinct]
        if scaled:
            return cls(round(share * count), sample, _spacing(sample) * spacing_share, None)
        leaves = _in_classes(classes, [i for i, n in class_table.items() if n == ("leaf",)])
        sizes = organ_sizes(instances[leaves])
        # On a plant that has lost its leaves, what is called leaf is no ruler.
        is_leafy = 2 * sizes.sum() > count
        return cls(
            round(share * count), sample, None, share * _typical(sizes) if is_leafy else None
        )

    def shortfall(self, names: tuple[str, ...]) -> float:
        """How many times more points it takes to count the fruit of this class; up to 1 if none.

        It does not rest on the fruit that was found, since a coarse scan merges and hides fruit.
        Without a scale, the leaves serve as a ruler.
        """
        shortfalls = [0.0]
        for crop in CROPS.values():
            areas = crop.organ_areas_mm2
            spacing = self.spacing_mm
            if self.points_per_leaf:
                spacing = spacing_on(areas["leaf"], round(self.points_per_leaf))
            if spacing:
                fruit = (name for name in names if name in areas and name != "leaf")
                shortfalls += [POINTS_TO_COUNT * spacing**2 / areas[name] for name in fruit]
        return max(shortfalls)


def resolved_instances(
    points: Float[np.ndarray, "points 3"],
    classes: Int[np.ndarray, " points"],
    instances: Int[np.ndarray, " points"],
    class_table: ClassTable,
    *,
    scaled: bool,
    given: Collection[int] = (),
    scores: Float[np.ndarray, " instances"] | None = None,
) -> Int[np.ndarray, " points"]:
    """The instances, without the organs that the scan cannot show. Classes are not changed.

    Such an organ's points join the organ that they touch, or get 0.
    `given` are the classes whose instances a person gave. Those are kept, whatever their size.
    """
    found = {
        id_: names
        for id_, names in class_table.items()
        if names[0] in COUNTED_CLASSES and id_ not in given
    }
    if not found:
        return instances
    instances = instances.copy()
    rows_of = {id_: np.flatnonzero(classes == id_) for id_ in found}
    for id_, names in found.items():
        rows = rows_of[id_][instances[rows_of[id_]] > 0]
        if not len(rows):
            continue
        first = instances[rows].min()  # they follow a person's numbers, which may be huge
        own = instances[rows] - first
        sure = True if scores is None else scores[first : first + own.max() + 1] >= _SURE_SCORE
        if (small := _too_small(np.bincount(own), names[0], sure)).any():
            host = _hosts(points.take(rows, axis=0), own, small)
            instances[rows] = np.where(host < 0, 0, host + first)[own]
    resolution = Resolution.of(points, classes, instances, class_table, scaled)
    far = far_points(points, resolution.sample)
    for id_, names in found.items():
        rows = rows_of[id_]
        if resolution.shortfall(names) > 1:
            instances[rows] = 0
        elif far.any():
            instances[rows[far[rows]]] = 0
    return instances


def organ_sizes(instances: Int[np.ndarray, " points"]) -> Int[np.ndarray, " organs"]:
    """The points of each organ."""
    own = instances[instances > 0]
    if own.max(initial=0) > len(own):  # counting is faster, but needs a slot for every number
        return np.unique(own, return_counts=True)[1]
    sizes = np.bincount(own)
    return sizes[sizes > 0]


def _too_small(
    sizes: Int[np.ndarray, " organs"], name: str, sure: Bool[np.ndarray, " organs"] | bool
) -> Bool[np.ndarray, " organs"]:
    small = _SMALL_BOLL_SHARE if name == "boll" else _SMALL_SHARE
    fewest = np.where(sure, _SPECK_SHARE, small) * _typical(sizes)
    fewest = np.maximum(fewest, _FEWEST_LEAF_POINTS if name == "leaf" else _FEWEST_FRUIT_POINTS)
    return (sizes > 0) & (sizes < fewest)


def _hosts(
    points: Float[np.ndarray, "points 3"],
    instances: Int[np.ndarray, " points"],
    small: Bool[np.ndarray, " organs"],
) -> Int[np.ndarray, " organs"]:
    """Each organ's new number. A small one joins the organ that it touches, or else gets -1."""
    numbers = np.where(small, -1, np.arange(len(small)))
    hosts = np.flatnonzero(~small[instances] & subsample(points, _SAMPLE))
    if not len(hosts):
        return numbers
    loose = np.flatnonzero(small[instances])
    gaps, nearby = (each[:, 0] for each in nearest(points[hosts], points[loose], 1))
    order = np.argsort(gaps)
    closest = order[np.unique(instances[loose[order]], return_index=True)[1]]
    touching = closest[gaps[closest] < _TOUCHING_SPACINGS * _spacing(points[hosts])]
    numbers[instances[loose[touching]]] = instances[hosts[nearby[touching]]]
    return numbers


def _spacing(sample: Float[np.ndarray, "sample 3"]) -> float:
    # Sorted, so that the points' order does not choose where the spacing is read.
    return point_spacing(sample[sample[:, 2].argsort()], 1000)


def _typical(sizes: Int[np.ndarray, " organs"]) -> float:
    """The size of the organ that an average point is in, which specks hardly change."""
    return float(sizes @ sizes / sizes.sum())


def _in_classes(classes: Int[np.ndarray, " points"], ids: list[int]) -> Bool[np.ndarray, " points"]:
    inside = np.zeros(len(classes), bool)
    for id_ in ids:  # several times faster than `np.isin`
        inside |= classes == id_
    return inside
