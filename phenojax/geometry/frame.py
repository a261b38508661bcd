"""The upright frame in which plants are segmented and measured."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float


@dataclass(frozen=True)
class Frame:
    """Maps a file's coordinates to centred ones with z up, times `scale`, and back."""

    origin: Float[np.ndarray, "3"]
    rotation: Float[np.ndarray, "3 3"]
    scale: float

    @classmethod
    def around(
        cls, points: Float[np.ndarray, "points 3"], up: Float[np.ndarray, "3"], scale: float = 1.0
    ) -> Frame:
        origin = np.array([np.median(column) for column in points.T])
        return cls(origin, rotation_to_z(up), scale)

    def to_upright(self, points: Float[np.ndarray, "*points 3"]) -> Float[np.ndarray, "*points 3"]:
        return (points - self.origin) @ (self.rotation.T * self.scale)

    def to_input(self, points: Float[np.ndarray, "*points 3"]) -> Float[np.ndarray, "*points 3"]:
        return points @ (self.rotation / self.scale) + self.origin


def rotation_to_z(direction: Float[np.ndarray, "3"]) -> Float[np.ndarray, "3 3"]:
    """A rotation that takes the direction to +z. Its rows are an orthonormal basis."""
    z = np.asarray(direction, float) / np.linalg.norm(direction)
    x = np.eye(3)[np.argmin(np.abs(z))]
    x = x - z * (x @ z)
    x /= np.linalg.norm(x)
    return np.stack([x, np.cross(z, x), z])
