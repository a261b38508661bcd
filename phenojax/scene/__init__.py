"""From a raw scan to an upright, scaled plant: crop, outliers, table, pot and up."""

from phenojax.scene.describe import describe
from phenojax.scene.preparation import PreparedScan, prepare, scene_of
from phenojax.scene.rounding import has_coarse_coordinates
from phenojax.scene.scene import Scene, find_scene

__all__ = [
    "PreparedScan",
    "Scene",
    "describe",
    "find_scene",
    "has_coarse_coordinates",
    "prepare",
    "scene_of",
]
