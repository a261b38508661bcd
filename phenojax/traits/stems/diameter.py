"""The main stem's diameter, from a Pratt circle through its lowest stretch."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.optimize import least_squares

from phenojax.geometry.circles import pratt_circle
from phenojax.geometry.frame import rotation_to_z
from phenojax.geometry.polylines import points_at, unit
from phenojax.structure.graph import Axis

DIAMETER_METHODS = ("local_axis", "flat")  # the first is the default

_MIN_POINTS = 12
_MAX_AXIS_POINTS = 800
_MIN_ARC_DEG = 60.0  # less than this does not fix a circle
_MAX_RESIDUAL = 0.35  # of the radius; more is a filled blur, not a ring
_SOUND_ARC_DEG = 120.0
_SOUND_RESIDUAL = 0.2  # of the radius


@dataclass(frozen=True)
class Diameter:
    diameter: float
    residual: float
    arc_deg: float

    @property
    def is_sound(self) -> bool:
        return (
            self.arc_deg >= _SOUND_ARC_DEG and self.residual <= _SOUND_RESIDUAL * self.diameter / 2
        )


def measure_diameter(
    points: Float[np.ndarray, "points 3"], stem: Axis, height: float, method: str
) -> Diameter | None:
    """Fits the lowest `height` of the stem. None if the points there do not show a circle."""
    base, radius = stem.line[0], stem.radii[0]
    offset = points - base
    near = np.einsum("ij,ij->i", offset, offset) < (2 * height + 3 * radius) ** 2
    offset = np.unique(offset[near], axis=0)  # also sorts them, so their order is forgotten
    local = offset @ rotation_to_z(points_at(stem.line, 2 * height) - base).T
    on_stem = np.linalg.norm(local[:, :2], axis=1) < 2.5 * radius
    if on_stem.sum() < _MIN_POINTS:
        return None
    if method == "flat":
        offset = offset[on_stem]
        return _fit(offset[offset[:, 2] < offset[:, 2].min() + height, :2], unbiased=False)
    return _fit(_across_axis(local[on_stem], radius, height), unbiased=True)


def _across_axis(
    local: Float[np.ndarray, "points 3"], radius: float, height: float
) -> Float[np.ndarray, "wall 2"]:
    """The wall's points up to `height`, seen along the axis of a cone fitted to them."""
    local = local / radius
    height /= radius

    def across(cone: Float[np.ndarray, "6"], points: np.ndarray) -> Float[np.ndarray, "rows 3"]:
        x, y, tilt_x, tilt_y = cone[:4]
        direction = unit(np.array([tilt_x, tilt_y, 1]))
        sideways = unit(np.array([1, 0, -tilt_x]))
        return (points - [x, y, 0]) @ np.stack(
            [sideways, np.cross(direction, sideways), direction]
        ).T

    def misfit(cone: Float[np.ndarray, "6"], points: np.ndarray) -> Float[np.ndarray, " rows"]:
        x, y, z = across(cone, points).T
        return np.hypot(x, y) - cone[4] - cone[5] * z

    wall = local[(local[:, 2] > 0.1 * height) & (local[:, 2] < 1.3 * height)]
    if len(wall) < _MIN_POINTS:
        return np.zeros((0, 2))
    wall = wall[:: 1 + len(wall) // _MAX_AXIS_POINTS]
    cone = least_squares(
        misfit, [0, 0, 0, 0, 1, 0], args=(wall,), loss="cauchy", f_scale=0.1, ftol=1e-4, max_nfev=20
    ).x
    noise = 1.4826 * np.median(np.abs(misfit(cone, wall)))
    seen = across(cone, local)
    # Leaves out a cut face, soil and stalks. The top is trimmed like the bottom, for the taper.
    keep = np.abs(misfit(cone, local)) < 3.5 * noise + 0.01
    margin = min(3 * noise, 0.1 * height)
    keep &= (seen[:, 2] > margin) & (seen[:, 2] < height - margin)
    return seen[keep, :2] * radius


def _fit(section: Float[np.ndarray, "points 2"], *, unbiased: bool) -> Diameter | None:
    circle = pratt_circle(section) if len(section) >= _MIN_POINTS else None
    if circle is None or circle.arc_deg(section) < _MIN_ARC_DEG:
        return None
    residuals = circle.residuals(section)
    radius = circle.radius
    if residuals.std() > _MAX_RESIDUAL * radius:
        return None
    if unbiased:  # noise of variance v makes Pratt's squared radius too large by 4 v
        radius = float(np.sqrt(radius**2 - 4 * residuals.var()))
    return Diameter(2 * radius, float(np.sqrt(np.mean(residuals**2))), circle.arc_deg(section))
