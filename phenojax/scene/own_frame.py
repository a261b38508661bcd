"""A frame that the cloud itself defines, so that no result depends on its pose or handedness."""

import numpy as np
from jaxtyping import Float

from phenojax.errors import InputError
from phenojax.geometry.axes import principal_axes
from phenojax.geometry.frame import Frame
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
    columns = np.ascontiguousarray(points.T)
    probes = columns[:, :: max(1, len(points) // _PROBES)]
    middle = np.median(probes, axis=1, keepdims=True)
    columns = columns - middle
    reach = _FAR_RADII * (np.quantile(np.abs(probes - middle).max(axis=0), 0.9) or np.inf)
    core = columns
    if max(columns.max(), -columns.min()) > reach:
        core = columns[:, np.abs(columns).max(axis=0) < reach]
        columns = columns.clip(-reach, reach)
    centre, axes, spread = principal_axes(core.T)
    if spread[2] <= _FLAT * spread[0]:
        shape = "are all the same" if not spread[0] else "lie in one plane"
        raise InputError(f"its points {shape}, so it is no 3D scan of a plant")

    own = axes @ (core - centre[:, None])
    squares = own * own
    radius = np.sqrt(np.median(squares.sum(axis=0)) or spread @ spread)
    signs = np.copysign(1, np.einsum("ij,ij->i", squares, own))[:, None]
    if core is not columns:
        own = axes @ (columns - centre[:, None])
    own *= signs / radius
    return Frame(middle[:, 0] + centre, axes * signs, 1 / radius), own.T


def file_axes(frame: Frame) -> Float[np.ndarray, "3 3"]:
    """The file's x, y and z in the frame, in an order and with signs that mirroring keeps."""
    axes = frame.rotation.T * np.copysign(1, frame.rotation[0])[:, None]
    return axes[np.argsort(axes[:, 0])]


def check_enough(count: int, what: str = "usable points") -> None:
    if count < MIN_POINTS:
        raise InputError(f"it has too few {what} ({count}); a plant needs at least {MIN_POINTS}")
