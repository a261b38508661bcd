"""Which points the viewpoints see, by one depth map for each."""

from __future__ import annotations

import numpy as np
from jaxtyping import Float, Int

from phenojax.geometry.frame import rotation_to_z
from phenojax.simulation.directions import bearing
from phenojax.simulation.scanners import Scanner

_GOLDEN_RATIO = (5**0.5 - 1) / 2
_DEPTH_TOLERANCE = 1.5  # in pixels: a slanted surface must not hide itself
_MOST_PIXELS = 1024  # along one side


class Viewpoints:
    """Distant cameras, evenly spaced around the plant at mixed elevations."""

    def __init__(
        self,
        rng: np.random.Generator,
        scanner: Scanner,
        occluders: Float[np.ndarray, "3 points"],
        pixel_mm: float,
    ) -> None:
        view = np.arange(int(scanner.views))
        azimuth = 2 * np.pi * (view / len(view) + rng.random())
        low, high = np.radians([scanner.lowest_view_deg, scanner.highest_view_deg])
        elevation = low + (high - low) * ((view * _GOLDEN_RATIO + rng.random()) % 1)
        cameras = [rotation_to_z(direction) for direction in bearing(azimuth, elevation)]
        self._cameras = np.array(cameras, np.float32)
        self._centre = (occluders.min(axis=1) + occluders.max(axis=1))[:, None] / 2
        diameter_mm = 2 * float(np.linalg.norm(occluders - self._centre, axis=0).max())
        self._pixel_mm = max(pixel_mm, diameter_mm / _MOST_PIXELS)
        self._side = int(diameter_mm / self._pixel_mm) + 4
        self._nearest = np.full((len(view), self._side**2), -np.inf, np.float32)
        scaled = self._in_pixels(occluders)
        for camera, nearest in zip(self._cameras, self._nearest, strict=True):
            np.maximum.at(nearest, *self._project(camera, scaled))
        self._nearest -= _DEPTH_TOLERANCE

    def exposure(
        self, xyz: Float[np.ndarray, "3 points"], normal: Float[np.ndarray, "3 points"]
    ) -> Float[np.ndarray, " points"]:
        """How squarely each point is seen, averaged over the views; 0 if it is hidden from all."""
        total = np.zeros(xyz.shape[1], np.float32)
        scaled = self._in_pixels(xyz)
        for camera, nearest in zip(self._cameras, self._nearest, strict=True):
            pixel, nearness = self._project(camera, scaled)
            in_front = nearness >= nearest.take(pixel, mode="clip")
            total += np.maximum(camera[2] @ normal, 0) * in_front
        return total / len(self._cameras)

    def _in_pixels(self, xyz: Float[np.ndarray, "3 points"]) -> Float[np.ndarray, "3 points"]:
        return (xyz - self._centre) / self._pixel_mm

    def _project(
        self, camera: Float[np.ndarray, "3 3"], scaled: Float[np.ndarray, "3 points"]
    ) -> tuple[Int[np.ndarray, " points"], Float[np.ndarray, " points"]]:
        seen = camera @ scaled
        column, row = (seen[:2] + self._side / 2).astype(np.int32)
        return (row * self._side + column).astype(np.intp), seen[2]
