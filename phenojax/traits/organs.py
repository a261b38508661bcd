"""A row of traits for each organ of one class."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from phenojax.core.classes import class_label
from phenojax.geometry.outliers import body_mask
from phenojax.traits.bolls import measure_boll
from phenojax.traits.leaves.blade import measure_leaf
from phenojax.traits.pods.paths import path_sizes
from phenojax.traits.pods.size import measure_pod

Organ = dict[str, Any]

_MEASURES: dict[tuple[str, ...], Callable[[np.ndarray], tuple[dict[str, float], list[str]]]] = {
    ("leaf",): measure_leaf,
    ("pod",): measure_pod,
    ("boll",): measure_boll,
}
_PIECE_SHARE = 0.08  # a smaller piece, apart from the rest, is not part of the organ
_WIDEST_GAP = 0.8
_FLAGGED_OUTLIER_SHARE = 0.02
# An organ is outsize when this trait is this many times the upper quartile of its class.
_OUTSIZE = {
    "leaf": {"area_mm2": 3.0},
    "pod": {"length_mm": 1.5, "width_mm": 1.4},
    "boll": {"length_mm": 1.5},
}
_FEWEST_TO_COMPARE = 4


def measure_organs(
    points: Float[np.ndarray, "points 3"],
    instances: Int[np.ndarray, " points"],
    names: tuple[str, ...],
    methods: Mapping[str, str],
) -> list[Organ]:
    """Measures the points of one class, whose instances are all positive."""
    if not len(points):
        return []
    # NumPy sorts 16-bit keys in linear time.
    keys = instances.astype(np.min_scalar_type(instances.max()))
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys.take(order))) + 1
    organs = [
        {
            "instance": int(instances[rows[0]]),
            "organ": class_label(names),
            **_measure(points.take(rows, axis=0), names, methods),
        }
        for rows in np.split(order, starts)
    ]
    for trait, factor in _OUTSIZE.get(class_label(names), {}).items():
        sizes = [organ[trait] for organ in organs if trait in organ]
        if len(sizes) >= _FEWEST_TO_COMPARE:
            limit = factor * np.quantile(sizes, 0.75, method="lower")
            for organ in organs:
                if organ.get(trait, 0) > limit and "outsize" not in organ["flags"]:
                    organ["flags"].append("outsize")
    return organs


def _measure(
    points: Float[np.ndarray, "points 3"], names: tuple[str, ...], methods: Mapping[str, str]
) -> Organ:
    kept = body_mask(points, _PIECE_SHARE, widest_gap=_WIDEST_GAP)
    body = points if kept.all() else points[kept]
    try:
        traits, flags = _MEASURES[names](body) if names in _MEASURES else ({}, [])
    except np.linalg.LinAlgError:
        traits, flags = {}, ["poor_fit"]
    by_path = [size for size in ("length", "width") if methods[f"pod_{size}"] == "shortest_path"]
    if names == ("pod",) and traits and by_path:
        paths = path_sizes(body)
        for column in (f"{size}_mm" for size in by_path):
            del traits[column]
            if column in paths:
                traits[column] = paths[column]
            elif "in_pieces" not in flags:
                flags.append("in_pieces")
    if len(body) < (1 - _FLAGGED_OUTLIER_SHARE) * len(points):
        flags.append("stray_points")
    centroid = dict(zip("xyz", (np.ones(len(body)) @ body / len(body)).tolist(), strict=True))
    return {**centroid, **traits, "flags": flags}
