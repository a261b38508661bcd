"""A frame that the cloud itself defines, so that no result depends on its pose or handedness."""

import numpy as np
from jaxtyping import Float

from phenojax.core.errors import InputError
from phenojax.geometry.frame import Frame
from phenojax.geometry.sampling import MIN_POINTS

_FAR_RADII = 1000  # beyond this a point is junk, and would swamp the mean and the axes
_FLAT = 1e-4
_PROBES = 2000
_BLOCK = 2**14


def to_own_frame(
    points: Float[np.ndarray, "points 3"],
) -> tuple[Frame, Float[np.ndarray, "points 3"]]:
    """Centred, along the principal axes, with the median point at distance 1.

    Refuses finite points that are too few, or that span no volume.
    """
    check_enough(len(points))
    probes = points[:: max(1, len(points) // _PROBES)]
    middle = np.median(probes, axis=0)
    reach = _FAR_RADII * (np.quantile(np.abs(probes - middle).max(axis=1), 0.9) or np.inf)
    # One array is changed in place from here on: fresh memory costs more than the sums do.
    own = np.subtract(points.T, middle[:, None], order="C")
    core: slice | np.ndarray = slice(None)
    if max(own.max(), -own.min()) > reach:
        core = np.abs(own).max(axis=0) < reach
        own.clip(-reach, reach, out=own)
    centre = own[:, core].mean(axis=1)
    own -= centre[:, None]
    near = own[:, core]
    variance, vectors = np.linalg.eigh(np.einsum("ij,kj->ik", near, near) / near.shape[1])
    axes = vectors.T[::-1]
    if variance[0] <= _FLAT**2 * variance[2]:
        shape = "lie in one plane" if np.ptp(near, axis=1).any() else "are all the same"
        raise InputError(f"its points {shape}, so it is no 3D scan of a plant")

    for start in range(0, len(points), _BLOCK):
        own[:, start : start + _BLOCK] = axes @ own[:, start : start + _BLOCK]
    near = own[:, core]
    squares = np.einsum("ij,ij->j", near, near)
    squares.partition(half := len(squares) // 2)
    radius = np.sqrt(squares[half] or variance.sum())
    signs = np.copysign(1, np.einsum("ij,ij,ij->i", near, near, near))[:, None]
    own *= signs / radius
    return Frame(middle + centre, axes * signs, 1 / radius), own.T


def file_axes(frame: Frame) -> Float[np.ndarray, "3 3"]:
    """The file's x, y and z in the frame, in an order and with signs that mirroring keeps."""
    axes = frame.rotation.T * np.copysign(1, frame.rotation[0])[:, None]
    return axes[np.argsort(axes[:, 0])]


def check_enough(count: int, what: str = "usable points") -> None:
    if count < MIN_POINTS:
        raise InputError(f"it has too few {what} ({count}); a plant needs at least {MIN_POINTS}")
