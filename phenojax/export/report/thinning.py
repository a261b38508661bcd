"""A few thousand points that still show every class of a labelled cloud."""

import numpy as np
from jaxtyping import Bool, Float, Int

from phenojax.core.classes import BACKGROUND, ClassTable

UNLABELLED_NAME = "unlabelled"

_PLANT_POINTS = 7000
_BACKGROUND_POINTS = 1200
_MOST_LOOKED_AT = 1_000_000  # keeps time and memory flat on larger clouds
_CANDIDATES_PER_POINT = 5
_OUTLIER_SHARE = 0.002
_MARGIN = 0.15  # of the plant's size: enough to show the pot's rim and nearby outliers
_CURVE_BITS = 8
_SPREAD_BITS = np.array([int("00".join(f"{cell:b}"), 2) for cell in range(2**_CURVE_BITS)])

Rows = Int[np.ndarray, " rows"]
_Bounds = Float[np.ndarray, "2 3"]


def thin(
    points: Float[np.ndarray, "points 3"],
    classes: Int[np.ndarray, " points"],
    class_table: ClassTable,
) -> list[tuple[str, Rows]]:
    """The name of each class that occurs near the plant, and the rows that stand for it."""
    step = len(points) // _MOST_LOOKED_AT + 1
    by_name = _rows_by_name(np.ascontiguousarray(classes[::step]), class_table)
    sizes = {name: len(rows) for name, rows in by_name.items()}
    quotas = _quotas(sizes)
    candidates = {}
    for name, rows in by_name.items():
        # Most of the background may lie far from the plant, so more of it is looked at.
        wanted = _PLANT_POINTS if name == "background" else quotas[name]
        rows = step * _scattered(rows, _CANDIDATES_PER_POINT * wanted)
        candidates[name] = rows, points.take(rows, axis=0)
    plant = [xyz for name, (_, xyz) in candidates.items() if name != "background"]
    box = _box(plant or [xyz for _, xyz in candidates.values()])
    layers = []
    for name, (rows, xyz) in candidates.items():
        near = _inside(xyz, box)
        if near.any():
            ordered = rows[near][_curve_order(xyz.compress(near, axis=0), box)]
            count = min(quotas[name], len(ordered))
            layers.append((name, ordered[np.arange(count) * len(ordered) // count]))
    return layers


def _rows_by_name(classes: Int[np.ndarray, " points"], class_table: ClassTable) -> dict[str, Rows]:
    masks: dict[str, Bool[np.ndarray, " points"]] = {}
    known = np.zeros(len(classes), bool)
    for id_, names in ({BACKGROUND: ("background",)} | class_table).items():
        name, mask = "background" if names[0] == "background" else "|".join(names), classes == id_
        masks[name] = masks[name] | mask if name in masks else mask
        known |= mask
    masks[UNLABELLED_NAME] = masks.get(UNLABELLED_NAME, False) | ~known
    return {name: np.flatnonzero(mask) for name, mask in masks.items() if mask.any()}


def _quotas(sizes: dict[str, int]) -> dict[str, int]:
    """By the root of each class's size, or leaves would leave nothing for stems and buds."""
    weights = {name: size**0.5 for name, size in sizes.items() if name != "background"}
    total = sum(weights.values())
    quotas = {name: int(_PLANT_POINTS * weight / total) + 1 for name, weight in weights.items()}
    return quotas | {"background": _BACKGROUND_POINTS if quotas else _PLANT_POINTS}


def _scattered(rows: Rows, count: int) -> Rows:
    """One from each of `count` runs. An even stride would give stripes on scan lines."""
    if len(rows) <= count:
        return rows
    places = np.arange(count) + np.random.default_rng(0).random(count)
    return rows[np.minimum(places * (len(rows) / count), len(rows) - 1).astype(np.intp)]


def _box(parts: list[Float[np.ndarray, "_points 3"]]) -> _Bounds:
    points = np.concatenate([np.empty((0, 3)), *parts])[:: 1 + sum(map(len, parts)) // 5000]
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        return np.zeros((2, 3))
    box = np.quantile(points, [_OUTLIER_SHARE, 1 - _OUTLIER_SHARE], axis=0)
    return box + np.array([[-1], [1]]) * _MARGIN * (np.ptp(box, axis=0).max() or 1.0)


def _inside(points: Float[np.ndarray, "points 3"], box: _Bounds) -> Bool[np.ndarray, " points"]:
    x, y, z = ((points >= box[0]) & (points < box[1])).T
    return x & y & z


def _curve_order(points: Float[np.ndarray, "points 3"], box: _Bounds) -> Rows:
    """Along a Z-order curve, on which every n-th point covers a surface without clumps."""
    cells = (points - box[0]) * ((2**_CURVE_BITS - 1) / np.ptp(box, axis=0).max())
    x, y, z = _SPREAD_BITS[cells.astype(np.intp)].T
    return np.argsort(x | y << 1 | z << 2, kind="stable")
