"""Circles through points in a plane."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

_ROBUST_STEPS = 8
_WIDEST_SAMPLING_GAP_DEG = 30.0  # a wider gap between neighbouring points counts as unseen


@dataclass(frozen=True)
class Circle:
    centre: Float[np.ndarray, "2"]
    radius: float

    def residuals(self, points: Float[np.ndarray, "points 2"]) -> Float[np.ndarray, " points"]:
        """Signed distances from the circle, positive outside."""
        return np.linalg.norm(points - self.centre, axis=1) - self.radius

    def arc_deg(self, points: Float[np.ndarray, "points 2"]) -> float:
        """How much of the circle the points cover."""
        x, y = (points - self.centre).T
        bearing = np.sort(np.degrees(np.arctan2(y, x)))
        gaps = np.diff(bearing, append=bearing[0] + 360)
        return float(360 - gaps[gaps > _WIDEST_SAMPLING_GAP_DEG].sum())


def pratt_circle(points: Float[np.ndarray, "points 2"]) -> Circle | None:
    """Pratt's algebraic fit, or None if the points are too few or lie on a line."""
    if len(points) < 3:
        return None
    mean = points.mean(axis=0)
    spread = np.sqrt(((points - mean) ** 2).sum(axis=1).mean())
    if spread == 0:
        return None
    xy = (points - mean) / spread
    design = np.column_stack([(xy**2).sum(axis=1), xy, np.ones(len(xy))])
    constraint = np.array([[0, 0, 0, -2], [0, 1, 0, 0], [0, 0, 1, 0], [-2, 0, 0, 0]])
    values, vectors = np.linalg.eig(np.linalg.solve(constraint, design.T @ design))
    # Exactly one eigenvalue is truly negative. The next is the fit's, even if it rounds below zero.
    a, b, c, d = vectors[:, np.argsort(values.real)[1]].real
    discriminant = b * b + c * c - 4 * a * d
    if abs(a) < 1e-7 or discriminant <= 0:
        return None
    return Circle(
        mean - spread * np.array([b, c]) / (2 * a),
        float(spread * np.sqrt(discriminant) / (2 * abs(a))),
    )


def robust_circles(
    points: Float[np.ndarray, "points 2"],
    group: Int[np.ndarray, " points"],
    radii: Float[np.ndarray, " groups"],
) -> tuple[
    Float[np.ndarray, "groups 2"], Float[np.ndarray, " groups"], Float[np.ndarray, " groups"]
]:
    """One geometric fit per group, started at the origin with these radii; outliers fade out.

    Returns the centres, the radii and the share of each group's points that lie on its circle.
    """
    count = len(radii)
    fit = np.column_stack([np.zeros((count, 2)), radii])
    x, y = np.ascontiguousarray(points.T)
    for tolerance in np.geomspace(0.6, 0.15, _ROBUST_STEPS):
        dx, dy = x - fit[:, 0][group], y - fit[:, 1][group]
        distance = np.sqrt(dx * dx + dy * dy) + 1e-300
        residual = distance - fit[:, 2][group]
        weight = 1 / (1 + (residual / (tolerance * radii)[group]) ** 2) ** 2
        slopes = (dx / distance, dy / distance, 1.0)
        normal, target = np.empty((count, 3, 3)), np.empty((count, 3, 1))
        for i, slope in enumerate(slopes):
            weighted = weight * slope
            target[:, i, 0] = np.bincount(group, weighted * residual, count)
            for j in range(i + 1):
                normal[:, i, j] = normal[:, j, i] = np.bincount(group, weighted * slopes[j], count)
        # Damping holds a short arc, which fixes neither centre nor radius, near its start.
        normal += np.eye(3) * (0.01 * normal[:, 2:, 2:] + 1e-9)
        fit += np.linalg.solve(normal, target)[..., 0]
    on_circle = np.bincount(group, np.abs(residual) < 0.25 * fit[:, 2][group], count)
    return fit[:, :2], fit[:, 2], on_circle / np.maximum(np.bincount(group, minlength=count), 1)
