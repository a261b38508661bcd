"""Principal axes, and frames that a cloud's own shape fixes."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial.transform import Rotation

_TILT = np.array([1, 1e-3 * np.pi, 1e-3 * math.e])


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
        widest, narrowest = canonical_axes(rotation[:2] @ (points - origin).T)[0] @ rotation[:2]
        return cls(origin, np.stack([narrowest, widest, rotation[2]]), scale)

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


def even_rotations(count: int) -> Float[np.ndarray, "count 3 3"]:
    """About z, for points in rows; every other one is mirrored."""
    angles = np.outer(-2 * np.pi * np.arange(count) / count, [0, 0, 1])
    rotations = Rotation.from_rotvec(angles).as_matrix().astype(np.float32)
    rotations[1::2, 0] *= -1
    return rotations


def principal_axes(
    points: Float[np.ndarray, "points dims"],
) -> tuple[Float[np.ndarray, " dims"], Float[np.ndarray, "dims dims"], Float[np.ndarray, " dims"]]:
    """The centroid, the axes as rows, longest first, and the standard deviation along each."""
    centre, centred = centred_columns(points)
    return centre, *axes_of(centred)


def centred_columns(
    points: Float[np.ndarray, "points dims"],
) -> tuple[Float[np.ndarray, " dims"], Float[np.ndarray, "dims points"]]:
    """The centroid, and the offsets from it in the layout that NumPy is fastest on."""
    columns = np.array(points.T, np.result_type(points, np.float32), order="C")
    centre = columns.sum(axis=1) / len(points)
    columns -= centre[:, None]
    return centre, columns


def axes_of(
    centred: Float[np.ndarray, "dims points"],
) -> tuple[Float[np.ndarray, "dims dims"], Float[np.ndarray, " dims"]]:
    """The axes and standard deviations of `principal_axes`, for offsets from the centroid."""
    scatter = np.vecdot(centred[:, None], centred)  # a matrix product this thin is slower
    variance, axes = np.linalg.eigh(scatter / centred.shape[1])
    return axes.T[::-1], np.sqrt(np.maximum(variance[::-1], 0))


def canonical_axes(
    centred: Float[np.ndarray, "dims points"],
) -> tuple[
    Float[np.ndarray, "dims dims"], Float[np.ndarray, " dims"], Float[np.ndarray, "dims points"]
]:
    """`axes_of`, each pointing towards the longer tail; and the points' coordinates along them.

    The coordinates are the same for any pose or mirror image of the points.
    """
    axes, spread = axes_of(centred)
    along = axes @ centred
    signs = np.where(np.einsum("ij,ij,ij->i", along, along, along) < 0, -1, 1)[:, None]
    along *= signs
    return axes * signs, spread, along


def aligned(
    points: Float[np.ndarray, "points 3"], most: int
) -> tuple[Float[np.ndarray, "kept 3"], Float[np.ndarray, "3 3"]]:
    """The points on their principal axes, sorted and thinned along the first; and those axes.

    The result is the same for any order, pose or mirror image, and has no repeated point.
    """
    axes, spread, columns = canonical_axes(centred_columns(points)[1])
    # A slight tilt breaks the ties within the rings of a regular mesh.
    key = _TILT @ columns
    order = np.argsort(key)
    key = key[order]
    distinct = key[1:] - key[:-1] > 1e-12 * spread[0]
    if not distinct.all():
        order = order[np.append(True, distinct)]
    order = order[thinned_rows(len(order), most)]
    return columns.take(order, axis=1).T, axes


def thinned_rows(count: int, most: int) -> Int[np.ndarray, " kept"]:
    """Even steps through sorted points. The ends fix an organ's length, so they are kept whole."""
    if count <= most:
        return np.arange(count)
    end = most // 16
    middle = end + np.arange(most - 2 * end) * (count - 2 * end) // (most - 2 * end)
    return np.concatenate([np.arange(end), middle, np.arange(count - end, count)])
