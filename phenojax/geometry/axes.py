"""Principal axes."""

import numpy as np
from jaxtyping import Float


def principal_axes(
    points: Float[np.ndarray, "points dims"],
) -> tuple[Float[np.ndarray, " dims"], Float[np.ndarray, "dims dims"], Float[np.ndarray, " dims"]]:
    """The centroid, the axes as rows, longest first, and the standard deviation along each."""
    columns = np.ascontiguousarray(points.T)
    centre = columns.mean(axis=1)
    centred = columns - centre[:, None]
    variance, axes = np.linalg.eigh(centred @ centred.T / len(points))
    return centre, axes.T[::-1], np.sqrt(np.maximum(variance[::-1], 0))


def aligned(
    points: Float[np.ndarray, "points 3"], most: int
) -> tuple[Float[np.ndarray, "kept 3"], Float[np.ndarray, "3 3"]]:
    """The points on their principal axes, sorted and thinned along the first; and those axes.

    The result is the same for any order, pose or mirror image, and has no repeated point.
    """
    centre, axes, spread = principal_axes(points)
    columns = axes @ (points - centre).T
    signs = np.copysign(1, (columns * columns * columns).sum(axis=1, keepdims=True))
    columns *= signs
    # A slight tilt breaks the ties within the rings of a regular mesh.
    key = np.array([1, 1e-3 * np.pi, 1e-3 * np.e]) @ columns
    order = np.argsort(key)
    order = order[np.diff(key[order], prepend=-np.inf) > 1e-12 * spread[0]]
    if len(order) > most:
        # The ends fix an organ's length and hold few points, so they are kept whole.
        end = most // 16
        middle = np.linspace(end, len(order) - end - 1, most - 2 * end).astype(int)
        order = np.concatenate([order[:end], order[middle], order[len(order) - end :]])
    return columns.take(order, axis=1).T, axes * signs
