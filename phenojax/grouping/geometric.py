"""Organs from geometry alone, for classes that come without instance labels."""

import numpy as np
from jaxtyping import Float, Int

from phenojax.core.classes import COUNTED_CLASSES, ClassTable
from phenojax.core.errors import InputError
from phenojax.geometry.neighbours import nearest, point_spacing
from phenojax.geometry.voxels import subsample, voxel_means, voxel_size_for
from phenojax.grouping.baselines import euclidean_clusters, k_means, plain_regions
from phenojax.grouping.choices import GEOMETRIC
from phenojax.grouping.fruit import group_by_distance, separate_pods
from phenojax.grouping.graph import typical_size
from phenojax.grouping.leaves import grow_leaves
from phenojax.grouping.mislabelled import find_mislabelled

_GROUPERS = {"leaf": grow_leaves, "pod": separate_pods}
_BASELINES = {"plain_region_growing": plain_regions, "euclidean": euclidean_clusters}
_MOST_VOXELS = {"leaf": 10_000, "pod": 20_000}
_MOST_FRUIT_VOXELS = 5000
_SAMPLE_PER_VOXEL = 6
_SAME_POINT = 1e-5  # of the class's extent
_THIN_VOXEL = 0.15  # of a typical voxel's points
# An organ has at least this share of a typical one's points. Buds and leaves vary most in size.
_LEAST_SHARE = {"leaf": 0.01, "bud": 0.02, "flower": 0.05, "boll": 0.05, "pod": 0.12}
# Bolls and flowers are never tiny, so outliers show even on a plant that has no true one.
_LEAST_PLANT_SHARE = {"boll": 4e-4, "flower": 8e-4}
_FEWEST_VOXELS = 5
_ADOPTION_SPACINGS = 3.0


def group_organs(
    points: Float[np.ndarray, "points 3"],
    classes: Int[np.ndarray, " points"],
    instances: Int[np.ndarray, " points"] | None,
    class_table: ClassTable,
    method: str = "region_growing",
) -> Int[np.ndarray, " points"]:
    """Keeps the given instances, and groups each counted class that has none.

    Where classes share an instance number, it stays with the first counted one and the others get
    new ones. Outliers of a class, too few to be an organ, get 0. `method` is one of `GEOMETRIC`.
    """
    if method not in GEOMETRIC:
        raise InputError(f"unknown grouping {method!r}; choose one of {', '.join(GEOMETRIC)}")
    given = (
        np.zeros(len(points), np.int64)
        if instances is None
        else np.maximum(instances, 0).astype(np.int64)
    )
    found = np.zeros(len(points), np.int64)
    counted = [id_ for id_, names in class_table.items() if names[0] in COUNTED_CLASSES]
    plant_size = len(points) - sum(
        np.count_nonzero(classes == id_)
        for id_, names in class_table.items()
        if "background" in names
    )
    last_given, last_found, taken = int(given.max(initial=0)), 0, np.zeros(0, np.int64)
    for id_ in [*counted, *(id_ for id_ in class_table if id_ not in counted)]:
        rows = np.flatnonzero(classes == id_)
        own = given[rows]
        if own.any():
            numbers = np.unique(own[own > 0])
            shared = np.intersect1d(numbers, taken)
            moved = np.isin(own, shared)
            given[rows[moved]] = last_given + 1 + np.searchsorted(shared, own[moved])
            last_given, taken = last_given + len(shared), np.union1d(taken, numbers)
        elif id_ in counted and len(rows) >= _FEWEST_VOXELS:
            names = class_table[id_]
            fewest = plant_size * min(_LEAST_PLANT_SHARE.get(name, 0) for name in names)
            organs = _group_class(points.take(rows, axis=0), names[0], fewest, method)
            found[rows] = (last_found + organs) * (organs > 0)
            last_found += int(organs.max())
    if not last_found:
        return given
    real = ~find_mislabelled(points, classes, found)
    real[0] = False
    return given + ((last_given + np.cumsum(real)) * real)[found]


def _group_class(
    points: Float[np.ndarray, "points 3"], name: str, fewest: float, method: str
) -> Int[np.ndarray, " points"]:
    """Organs of one class, numbered from 1."""
    voxels, voxel = _downsampled(points, _MOST_VOXELS.get(name, _MOST_FRUIT_VOXELS))
    weight = np.bincount(voxel)
    # A voxel of a few points among full ones is a labelling error, and could link two organs.
    solid = weight >= _THIN_VOXEL * typical_size(weight)
    group = (_BASELINES.get(method) or _GROUPERS.get(name, group_by_distance))(voxels[solid])
    sizes = np.bincount(group, weight[solid])
    whole = (sizes >= max(fewest, _LEAST_SHARE[name] * typical_size(sizes))) & (
        np.bincount(group) >= _FEWEST_VOXELS
    )
    organ = np.zeros(len(voxels), np.int64)
    organ[solid] = (np.cumsum(whole) * whole)[group]
    if method == "kmeans" and whole.any():  # it has to be told the count
        cluster = k_means(voxels[organ > 0], int(whole.sum()))
        organ[organ > 0] = np.unique(cluster, return_inverse=True)[1] + 1

    hosts, loose = np.flatnonzero(organ), np.flatnonzero(organ == 0)
    if len(hosts) and len(loose):
        gap, host = nearest(voxels[hosts], voxels[loose], 1)
        close = gap[:, 0] < _ADOPTION_SPACINGS * point_spacing(voxels[hosts], 512)
        organ[loose[close]] = organ[hosts[host[close, 0]]]
    return organ[voxel]


def _downsampled(
    points: Float[np.ndarray, "points 3"], most: int
) -> tuple[Float[np.ndarray, "voxels 3"], Int[np.ndarray, " points"]]:
    """About `most` distinct points, or all of them, in an order of their own; and each point's."""
    columns = np.ascontiguousarray(points.T)
    centred = (columns - columns.mean(axis=1, keepdims=True)).T
    if len(points) <= 1.2 * most or not centred.any():
        return voxel_means(centred, _SAME_POINT * np.abs(centred).max() + 1e-300)
    sample = centred[subsample(centred, _SAMPLE_PER_VOXEL * most)]  # fills nearly the same voxels
    return voxel_means(centred, voxel_size_for(sample if len(sample) > most else centred, most))
