"""One boll's traits, from a smooth closed body fitted to its surface."""

import numpy as np
from jaxtyping import Float

from phenojax.geometry.frame import aligned, principal_axes, rotation_to_z

_FEWEST_POINTS = 20
_MOST_POINTS = 1500
_FLATTEST = 0.1
_TOWARD_SPHERE = 2e-3
_REWEIGHTINGS = 6
_BRACT_HEIGHT = 0.09  # of the radius
_LEAST_SEEN_SHARE = 0.3  # of all directions from the centre
_LEAST_BRACTS = 0.03  # their mean direction, times their share of the points
_FLAT_BOLL = 0.5
_BUMP_SHARPNESS = 9.0
_BUMP_STIFFNESS = 0.05
_POOR_FIT_RESIDUAL = 0.15  # of the radius
_LONGEST_PER_SEEN = 1.6  # a fit this much longer than the points has run away


def _even_directions(count: int) -> Float[np.ndarray, "count 3"]:
    z = 1 - (2 * np.arange(count) + 1) / count
    turn = np.pi * (3 - np.sqrt(5)) * np.arange(count)
    return np.stack([np.sqrt(1 - z * z) * np.cos(turn), np.sqrt(1 - z * z) * np.sin(turn), z], 1)


_BUMPS, _RAYS = _even_directions(60), _even_directions(1000)


def measure_boll(points: Float[np.ndarray, "points 3"]) -> tuple[dict[str, float], list[str]]:
    """Traits, in the points' unit, and flags.

    The body is an ellipsoid with smooth bumps, which fade where the boll is hidden.
    """
    points, _ = aligned(points, _MOST_POINTS)
    if len(points) < _FEWEST_POINTS:
        return {}, ["few_points"]
    if points[:, 2].std() < _FLATTEST * points[:, 0].std():
        return {}, ["poor_fit"]
    unit = np.sqrt((points**2).sum() / len(points))
    weight = np.ones(len(points))
    for _ in range(_REWEIGHTINGS):
        centre, to_body = _fit_ellipsoid(points / unit, weight)
        on_ball = (points / unit - centre) @ np.linalg.inv(to_body)
        radius = np.linalg.norm(on_ball, axis=1) + 1e-12
        # Bracts and the stalk stand out from the body, so only points outside it are doubted.
        weight = 1 / (1 + ((radius - 1).clip(0) / _BRACT_HEIGHT) ** 4)
    design = _bumps(on_ball / radius[:, None])
    if np.mean(np.bincount(design.argmax(axis=1), minlength=len(_BUMPS)) > 0) < _LEAST_SEEN_SHARE:
        return {}, ["mostly_hidden"]
    stiffness = (_BUMP_STIFFNESS + 1e-4 * len(points)) * np.eye(len(_BUMPS))
    weighted = design.T * weight
    heights = np.linalg.solve(weighted @ design + stiffness, weighted @ (radius - 1))
    residual = np.sqrt(np.average((radius - 1 - design @ heights) ** 2, weights=weight))

    reach = 1 + _bumps(_RAYS) @ heights
    body = (_RAYS * reach[:, None]) @ to_body * unit
    middle, axes, spread = principal_axes(body)
    body = (body - middle) @ axes.T
    if np.ptp(body[:, 0]) > _LONGEST_PER_SEEN * np.ptp(points[:, 0]):
        return {}, ["poor_fit"]
    # Bracts and the stalk mark the base. Failing them, a boll is round about its axis: the longest
    # of a green one, the shortest of an open one.
    base = (1 - weight) @ (on_ball / radius[:, None]) @ to_body @ axes.T / len(points)
    if np.linalg.norm(base) > _LEAST_BRACTS:
        body = body @ rotation_to_z(base)[::-1].T
    elif spread[1] - spread[2] > _FLAT_BOLL * (spread[0] - spread[1]):
        body = body[:, ::-1]
    turns = np.linspace(0, np.pi, 18, endpoint=False)
    traits = {
        "length_mm": float(np.ptp(body[:, 0])),
        "width_mm": float(np.ptp(body[:, 1:] @ [np.cos(turns), np.sin(turns)], axis=0).max()),
        "volume_mm3": float(4 / 3 * np.pi * np.mean(reach**3) * np.linalg.det(to_body) * unit**3),
    }
    return traits, ["poor_fit"] if residual > _POOR_FIT_RESIDUAL else []


def _bumps(directions: Float[np.ndarray, "rays 3"]) -> Float[np.ndarray, "rays bumps"]:
    return np.exp(_BUMP_SHARPNESS * (directions @ _BUMPS.T - 1))


def _fit_ellipsoid(
    points: Float[np.ndarray, "points 3"], weight: Float[np.ndarray, " points"]
) -> tuple[Float[np.ndarray, "3"], Float[np.ndarray, "3 3"]]:
    """Its centre, and the symmetric matrix that stretches the unit ball onto it."""
    x, y, z = points.T
    design = np.stack([x * x - z * z, y * y - z * z, 2 * x * y, 2 * x * z, 2 * y * z, x, y, z])
    design = np.vstack([design, np.ones(len(points))])
    ridge = np.diag([_TOWARD_SPHERE] * 5 + [1e-9] * 4) * len(points)
    fit = np.linalg.solve(
        design * weight @ design.T + ridge, design @ (weight * (points**2).sum(axis=1))
    )
    xx, yy, xy, xz, yz = fit[:5]
    form = np.eye(3) - np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, -xx - yy]])
    curvatures, axes = np.linalg.eigh(form)
    curvatures = np.maximum(curvatures, 0.2)  # whatever the points are, it stays closed
    centre = axes @ (axes.T @ fit[5:8] / curvatures) / 2
    level = np.average(((points - centre) @ axes) ** 2 @ curvatures, weights=weight)
    return centre, axes * np.sqrt(level / curvatures) @ axes.T
