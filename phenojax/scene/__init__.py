"""From a raw scan to an upright, scaled plant: crop, outliers, table, pot and up."""

from phenojax.scene.describe import describe
from phenojax.scene.rounding import has_coarse_coordinates
from phenojax.scene.scene import Scene, find_scene, scene_of

__all__ = ["Scene", "describe", "find_scene", "has_coarse_coordinates", "scene_of"]
