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
        """x and y follow the points' own shape, so a turned or mirrored copy lands in one place."""
        origin, rotation = np.ones(len(points)) @ points / len(points), rotation_to_z(up)
        level = rotation[:2] @ (points - origin).T
        axes = np.linalg.eigh(level @ level.T)[1].T
        along = axes @ level
        axes[np.einsum("ij,ij,ij->i", along, along, along) < 0] *= -1
        return cls(origin, np.vstack([axes @ rotation[:2], rotation[2]]), scale)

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
