"""Traits read from the generating geometry, under the results' column names."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from jaxtyping import Float
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist

from phenojax.core.classes import BOLL, BUD, FLOWER, LEAF, POD
from phenojax.simulation.axes import Axes
from phenojax.simulation.plant import GrownPlant, Row

PLANT_COLUMNS = (
    "file", "plant_height_mm", "canopy_width_mm", "main_stem_length_mm", "stem_diameter_mm",
    "node_count", "internode_length_mm", "branch_count", "leaf_count", "trifoliate_count",
    "leaf_area_mm2", "pod_count", "lowest_pod_height_mm", "mean_pod_length_mm",
    "mean_pod_width_mm", "seed_count", "bud_count", "flower_count", "boll_count", "growth_period",
    "pot_diameter_mm", "primary_branch_count",
)  # fmt: skip
ORGAN_COLUMNS = (
    "file", "instance", "organ", "x", "y", "z", "height_mm", "length_mm", "width_mm",
    "thickness_mm", "area_mm2", "volume_mm3", "angle_deg", "inclination_deg", "seed_count", "node",
    "position", "point_count",
)  # fmt: skip
SERIES_COLUMNS = (
    "plant", "shedding_rate_percent", "peak_fruit_count", "last_fruit_count", "fruit_lost_percent",
)  # fmt: skip

_BASE_MM = np.linspace(0, 10, 21)


def organ_truth(plant: GrownPlant) -> list[Row]:
    """A row for each counted organ, then each branch, in the plant's own frame."""
    surface, instance = plant.surface, plant.patch_instances
    slots = len(plant.organs) + 1
    area = np.bincount(instance, surface.area_mm2, slots)
    centre, normal = surface.centroids(), surface.normals()
    sums = np.array([np.bincount(instance, row * surface.area_mm2, slots) for row in centre])
    facing = np.array([np.bincount(instance, row * surface.area_mm2, slots) for row in normal])
    inclination = np.degrees(np.arctan2(np.hypot(*facing[:2]), np.abs(facing[2])))
    rows = []
    for index, organ in enumerate(plant.organs, start=1):
        row = organ | dict(zip("xyz", (sums[:, index] / area[index]).tolist(), strict=True))
        if organ["organ"] == "leaf":
            row |= {"area_mm2": float(area[index]), "inclination_deg": float(inclination[index])}
        rows.append(row)
    rows += [branch | {"organ": "branch"} for branch in plant.branches]
    return [_filled(ORGAN_COLUMNS, row | {"height_mm": row["z"]}) for row in rows]


def plant_truth(plant: GrownPlant, organs: Sequence[Row]) -> Row:
    outline = np.concatenate([plant.surface.points(u, v) for u, v in ((0, 0), (1, 0), (1, 0.5))], 1)
    internodes = plant.main_stem.lengths_mm[plant.main_stem.lengths_mm > 0]
    pods = [organ for organ in organs if organ["organ"] == "pod"]
    graph = plant.structure.graph()
    row = {
        "plant_height_mm": float(outline[2].max()),
        "canopy_width_mm": _widest(outline[:2].T),
        "main_stem_length_mm": float(internodes.sum()),
        "stem_diameter_mm": _base_diameter(plant.main_stem),
        "node_count": len(internodes),
        "internode_length_mm": float(internodes[1:].mean()) if len(internodes) > 1 else None,
        "branch_count": len(graph.branches),
        "primary_branch_count": len(graph.primary_branches),
        "leaf_count": plant.count(LEAF),
        "leaf_area_mm2": float(sum(organ["area_mm2"] or 0 for organ in organs)),
        "pod_count": plant.count(POD),
        "seed_count": sum(pod["seed_count"] for pod in pods),
        "bud_count": plant.count(BUD),
        "flower_count": plant.count(FLOWER),
        "boll_count": plant.count(BOLL),
    }
    if pods:
        row["lowest_pod_height_mm"] = min(pod["height_mm"] for pod in pods)
        row["mean_pod_length_mm"] = fmean(pod["length_mm"] for pod in pods)
        row["mean_pod_width_mm"] = fmean(pod["width_mm"] for pod in pods)
    return _filled(PLANT_COLUMNS, row | plant.traits)


def series_truth(plants: Sequence[Row], buds_formed: int) -> Row:
    """The shedding that the true counts on these dates show, beside all that was really shed."""
    fruit = [row["bud_count"] + row["flower_count"] + row["boll_count"] for row in plants]
    peak, last = max(fruit), fruit[-1]
    return {
        "shedding_rate_percent": 100 * (peak - last) / peak if peak else None,
        "peak_fruit_count": peak,
        "last_fruit_count": last,
        "fruit_lost_percent": 100 * (buds_formed - last) / buds_formed,
    }


def _filled(columns: Sequence[str], row: Row) -> Row:
    """Every column but `file`, with None for what does not apply."""
    values = (row.get(name) for name in columns[1:])
    return {
        name: None if isinstance(value, float) and np.isnan(value) else value
        for name, value in zip(columns[1:], values, strict=True)
    }


def _widest(xy: Float[np.ndarray, "points 2"]) -> float:
    # A point this near the middle cannot be an end of the widest span.
    reach = np.hypot(*(xy - (xy.min(axis=0) + xy.max(axis=0)) / 2).T)
    outer = xy[reach >= 0.99 * (np.ptp(xy, axis=0).max() - reach.max())]
    if len(outer) > 3:
        outer = outer[ConvexHull(outer, qhull_options="QJ").vertices]
    return float(pdist(outer).max())


def _base_diameter(stem: Axes) -> float:
    centre, _, radius = (each[0] for each in stem.rings())
    along = np.cumsum(np.linalg.norm(np.diff(centre, axis=0, prepend=centre[:1]), axis=1))
    return 2 * float(np.interp(_BASE_MM, along, radius).mean())
