"""A frame that the cloud itself defines, so that no result depends on its pose or handedness."""

import numpy as np
from jaxtyping import Float

from phenojax.core.errors import InputError
from phenojax.geometry.frame import Frame, canonical_axes
from phenojax.geometry.sampling import MIN_POINTS

_FAR_RADII = 1000  # beyond this a point is junk, and would swamp the mean and the axes
_FLAT = 1e-4
_PROBES = 2000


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
    own = np.subtract(points.T, middle[:, None], order="C")
    core: slice | np.ndarray = slice(None)
    if max(own.max(), -own.min()) > reach:
        core = np.abs(own).max(axis=0) < reach
        own.clip(-reach, reach, out=own)
    centre = own[:, core].mean(axis=1)
    own -= centre[:, None]
    axes, spread, near = canonical_axes(own[:, core])
    if spread[2] <= _FLAT * spread[0]:
        shape = "lie in one plane" if np.ptp(near, axis=1).any() else "are all the same"
        raise InputError(f"its points {shape}, so it is no 3D scan of a plant")
    squares = np.einsum("ij,ij->j", near, near)
    squares.partition(half := len(squares) // 2)
    radius = np.sqrt(squares[half] or spread @ spread)
    own = near if near.shape == own.shape else axes @ own
    own /= radius
    return Frame(middle + centre, axes, 1 / radius), own.T


def file_axes(frame: Frame) -> Float[np.ndarray, "3 3"]:
    """The file's x, y and z in the frame, in an order and with signs that mirroring keeps."""
    axes = frame.rotation.T * np.copysign(1, frame.rotation[0])[:, None]
    return axes[np.argsort(axes[:, 0])]


def check_enough(count: int, what: str = "usable points") -> None:
    if count < MIN_POINTS:
        raise InputError(f"it has too few {what} ({count}); a plant needs at least {MIN_POINTS}")
