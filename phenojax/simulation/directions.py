"""Batches of unit vectors and of frames built on them."""

import numpy as np
from jaxtyping import Float

UP = np.array([0.0, 0.0, 1.0])


def unit(vectors: Float[np.ndarray, "*batch 3"]) -> Float[np.ndarray, "*batch 3"]:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def bearing(
    azimuth: Float[np.ndarray, "*batch"], elevation: Float[np.ndarray, "*batch"] | float = 0.0
) -> Float[np.ndarray, "*batch 3"]:
    """The direction at an azimuth and an elevation, both in radians."""
    level = np.cos(elevation)
    rise = np.broadcast_to(np.sin(elevation), np.shape(azimuth))
    return np.stack([np.cos(azimuth) * level, np.sin(azimuth) * level, rise], axis=-1)


def azimuth_of(vectors: Float[np.ndarray, "*batch 3"]) -> Float[np.ndarray, "*batch"]:
    return np.arctan2(vectors[..., 1], vectors[..., 0])


def across(
    axis: Float[np.ndarray, "*batch 3"], towards: Float[np.ndarray, "*batch 3"]
) -> Float[np.ndarray, "*batch 3"]:
    """The unit vector perpendicular to a unit axis that is nearest to `towards`."""
    return unit(towards - axis * (axis * towards).sum(axis=-1, keepdims=True))


def tilted(
    axis: Float[np.ndarray, "organs 3"],
    towards: Float[np.ndarray, "organs 3"],
    angle: Float[np.ndarray, " organs"],
) -> Float[np.ndarray, "organs 3"]:
    """Each unit axis, turned by an angle in radians to the side of `towards`."""
    return axis * np.cos(angle)[:, None] + across(axis, towards) * np.sin(angle)[:, None]


def frames(
    axis: Float[np.ndarray, "organs 3"], towards: Float[np.ndarray, "organs 3"]
) -> Float[np.ndarray, "organs 3 3"]:
    """Right-handed frames whose rows are x (nearest to `towards`), y, and z (the axis)."""
    x = across(axis, towards)
    return np.stack([x, np.cross(axis, x), axis], axis=1)


def posed(
    grid: Float[np.ndarray, "organs rows columns 3"],
    frame: Float[np.ndarray, "organs 3 3"],
    origin: Float[np.ndarray, "organs 3"],
) -> Float[np.ndarray, "organs rows columns 3"]:
    """Each organ's vertices, taken from its own frame to the plant's."""
    return grid @ frame[:, None] + origin[:, None, None]
