"""Fitting a bent, twisted tube with near-elliptic sections to a pod's points.

Every section is fitted at once, with its centre, size, flatness and twist as smooth functions of
the distance along the pod. A hidden flank is thereby bridged by its opposite and its neighbours,
where an ellipse fitted to each slice alone would swing freely.

Lengths are in units of about half the pod's width, and so are the priors.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from jaxtyping import Float
from scipy.linalg import block_diag
from scipy.linalg.lapack import dposv

from phenojax.geometry.bsplines import basis, roughness, smooth
from phenojax.geometry.polylines import Spine

_STATIONS = 24
_STATION_POWERS = np.vander(np.linspace(0, 1, _STATIONS), 4)
_PROFILE_STEPS = 64
_COARSE_POINTS = 400
_COARSE_STEPS, _FINE_STEPS = 3, 6  # at most; a half-hidden pod needs more than a whole one
_SETTLED = 100  # gain of the last step, in noise variances
_KNOT_SPACING = 0.42
_END_CROWDING = 0.35  # how far the knots crowd toward the ends, where the profile is steep
_CENTRE_SIZE, _TWIST_SIZE = 8, 4
_SMALLEST_RADIUS = 0.03
_OUTLIER_NOISES = 3.0
_EDGE = 0.7  # of the way from the centre to an end of the longer axis
_LEAST_NOISE = 0.004

# Expected sizes of the differences between neighbouring coefficients.
_CENTRE_BEND = 0.12
_RADIUS_BEND = 0.08
_RATIO_STEP = 0.1
_TWIST_STEP, _TWIST_BEND = 0.5, 0.1
# Expected departures of the outline from an ellipse: squarish, keeled, egg-shaped, flat-sided.
_OUTLINE_SPREAD = np.array([0.05, 0.002, 0.022, 0.004])
_COARSE_OUTLINE = 0.5  # of those, until the axes are found: an egg can mimic a turned ellipse


@dataclass(frozen=True)
class PodShape:
    """A fitted tube, and the points that it was fitted to."""

    spine: Spine
    local: Float[np.ndarray, "3 points"]  # the points, straightened
    span: tuple[float, float]
    coefficients: Float[np.ndarray, " coefficients"]
    size: int  # coefficients in the radius and in the ratio
    noise: float  # robust spread of the points about the surface
    misfit: float  # the part of that which is shared by neighbouring points, and so is no noise
    edge_share: float  # of the points, on whichever of the two narrow edges has fewer

    def sections(self, along: Float[np.ndarray, " places"]) -> Float[np.ndarray, "5 places"]:
        """The centre's two offsets, one semi-axis, the other's ratio to it, and the twist."""
        bases = _bases(_knot_position(along, self.span), self.size)
        return _sections(bases, self.coefficients, self.size)

    def centreline(self, along: Float[np.ndarray, " places"]) -> Float[np.ndarray, "places 3"]:
        return self.spine.bend(np.vstack([along, self.sections(along)[:2]]))


def fit_tube(points: Float[np.ndarray, "points 3"]) -> PodShape:
    """Fits points that lie on their principal axes, sorted along the first."""
    few = points[:: max(1, len(points) // _COARSE_POINTS)]
    spine = _polynomial_spine(few, 2)
    local = spine.straighten(few)
    size = min(max(int(np.ptp(local[0]) / _KNOT_SPACING) + 3, 8), 32)
    coarse = _refine(spine, local, _first_guess(local, size), size, _COARSE_STEPS, _COARSE_OUTLINE)

    # The points' own middle leans toward the side that was seen; the fitted centres do not.
    spine = _polynomial_spine(coarse.centreline(np.linspace(*coarse.span, _STATIONS)), 3)
    start = coarse.coefficients.copy()
    start[: 2 * _CENTRE_SIZE] = 0
    return _refine(spine, spine.straighten(points), start, size, _FINE_STEPS, 1.0)


def section_offsets(
    local: Float[np.ndarray, "3 points"], sections: Float[np.ndarray, "5 points"]
) -> tuple[Float[np.ndarray, " points"], Float[np.ndarray, " points"]]:
    """Each point's place on its section's two axes, the second stretched to make a circle."""
    across, normal = local[1:] - sections[:2]
    cos, sin = np.cos(sections[4]), np.sin(sections[4])
    return cos * across + sin * normal, (cos * normal - sin * across) / sections[3]


def _polynomial_spine(points: Float[np.ndarray, "points 3"], degree: int) -> Spine:
    low, high = points[:, 0].min(), points[:, 0].max()
    powers = np.vander((points[:, 0] - low) / (high - low), degree + 1)
    curve = np.linalg.solve(powers.T @ powers, powers.T @ points)
    stations = _STATION_POWERS[:, -len(curve) :] @ curve
    return Spine.through(stations, np.array([0.0, 0.0, 1.0]))


def _first_guess(local: Float[np.ndarray, "3 points"], size: int) -> Float[np.ndarray, " all"]:
    """One ellipse through the middle half of the pod, scaled to the points along the rest."""
    _, p, q = local[:, local.shape[1] // 4 : 3 * local.shape[1] // 4]
    design = np.array([p * p - q * q, 2 * p * q, p, q, np.ones_like(p)])
    toward_circle = np.diag([0.02, 0.02, 1e-6, 1e-6, 0]) * len(p)
    conic = np.linalg.solve(design @ design.T + toward_circle, design @ (p * p + q * q))
    flatness = np.hypot(conic[0], conic[1])
    twist = np.arctan2(conic[1], conic[0]) / 2
    flatness = np.clip(flatness, 0.1, 0.7)
    e, f = flatness * np.cos(2 * twist), flatness * np.sin(2 * twist)
    centre = np.linalg.solve([[1 - e, -f], [-f, 1 + e]], conic[2:4] / 2).clip(-0.7, 0.7)
    section = np.array([*centre, 1, np.sqrt((1 - flatness) / (1 + flatness)), twist])

    reach = np.hypot(*section_offsets(local, section[:, None]))
    position = _knot_position(local[0], (local[0].min(), local[0].max()))
    coefficients = np.append(np.repeat(section, _sizes(size)), np.zeros(len(_OUTLINE_SPREAD)))
    coefficients[_blocks(size)[2]] = smooth(position, reach, size, 1.0)
    return coefficients


def _refine(
    spine: Spine,
    local: Float[np.ndarray, "3 points"],
    coefficients: Float[np.ndarray, " all"],
    size: int,
    steps: int,
    outline_freedom: float,
) -> PodShape:
    """Robust Gauss-Newton steps on the points' distances from the surface."""
    span = (float(local[0].min()), float(local[0].max()))
    # Single precision halves the time, and is a thousand times finer than any scan.
    single = local.astype(np.float32)
    bases = _bases(_knot_position(local[0], span), size)
    step_length = (span[1] - span[0]) / _PROFILE_STEPS
    interval = ((local[0] - span[0]) * (0.9999 / step_length)).astype(int)
    blocks, prior = _blocks(size), _prior(size, outline_freedom)
    jacobian = np.empty((len(coefficients), local.shape[1]), np.float32)

    for _ in range(steps):
        sections = _sections(bases, coefficients, size)
        _, _, radius, ratio, twist = sections
        x, y = section_offsets(single, sections)
        reach = np.sqrt(x * x + y * y) + 1e-9
        c, s = x / reach, y / reach
        terms = _outline_terms(c, s)
        outline = 1 + coefficients[-len(terms) :].astype(np.float32) @ terms
        slope = coefficients[blocks[2]] @ _profile_steps(size) / step_length
        steep = s / ratio
        to_distance = 1 / np.sqrt(c * c + steep * steep + (slope**2).astype(np.float32)[interval])
        distance = (reach - radius * outline) * to_distance

        middle = len(distance) // 2
        noise = max(1.48 * float(np.partition(np.abs(distance), middle)[middle]), _LEAST_NOISE)
        weight = 1 / np.sqrt(1 + (distance / (_OUTLIER_NOISES * noise)) ** 2)
        cos, sin = np.cos(twist), np.sin(twist)
        gain = weight * to_distance
        effects = (
            c * cos - steep * sin,
            c * sin + steep * cos,
            outline,
            radius * s * steep,
            radius * c * (steep - s * ratio),
        )
        for block, knots, effect in zip(blocks, bases, effects, strict=True):
            np.multiply(knots, effect * gain, out=jacobian[block])
        np.multiply(terms, radius * gain, out=jacobian[-len(terms) :])
        normal = jacobian @ jacobian.T + noise**2 * prior
        normal.flat[:: len(normal) + 1] += (noise / 0.3) ** 2  # damps what no point constrains
        pull = jacobian @ (weight * distance) - noise**2 * (prior @ coefficients)
        _, step, failed = dposv(normal, pull, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("The points do not outline a tube.")
        coefficients = coefficients + step
        if step @ pull < _SETTLED * noise**2:
            break

    # Eight sectors around, in each of eight stretches along.
    place = interval // (_PROFILE_STEPS // 8) * 8 + 4 * (c > 0) + 2 * (s > 0) + (c * c > s * s)
    sums, counts = np.bincount(place, distance.clip(-0.5, 0.5)), np.bincount(place)
    shared = (sums * sums / np.maximum(counts, 1) - noise**2 * (counts > 0)).sum() / len(place)
    toward_edge = c if ratio[middle] < 1 else s
    edges = min(np.count_nonzero(toward_edge > _EDGE), np.count_nonzero(toward_edge < -_EDGE))
    misfit = math.sqrt(max(shared, 0))
    return PodShape(spine, local, span, coefficients, size, noise, misfit, edges / len(place))


def _outline_terms(
    c: Float[np.ndarray, " points"], s: Float[np.ndarray, " points"]
) -> Float[np.ndarray, "terms points"]:
    """Departures from an ellipse. All vanish on its axes, which so remain width and thickness."""
    cc, ss = c * c, s * s
    superellipse = -(cc * np.log(cc + 1e-12) + ss * np.log(ss + 1e-12))
    return np.array([superellipse, 10 * cc * ss * (cc - ss), 2.6 * c * ss, 2.6 * s * cc])


def _knot_position(
    along: Float[np.ndarray, " places"], span: tuple[float, float]
) -> Float[np.ndarray, " places"]:
    share = ((along - span[0]) / (span[1] - span[0])).clip(0, 1)
    crowded = np.arcsin(1.98 * share - 0.99) / (2 * math.asin(0.99)) + 0.5
    return share + _END_CROWDING * (crowded - share)


def _sizes(size: int) -> tuple[int, ...]:
    return (_CENTRE_SIZE, _CENTRE_SIZE, size, size, _TWIST_SIZE)


def _bases(t: Float[np.ndarray, " places"], size: int) -> list[Float[np.ndarray, "size places"]]:
    stacked = basis(t, _CENTRE_SIZE, size, _TWIST_SIZE)
    centre, profile = stacked[:_CENTRE_SIZE], stacked[_CENTRE_SIZE:-_TWIST_SIZE]
    return [centre, centre, profile, profile, stacked[-_TWIST_SIZE:]]


def _sections(
    bases: list[Float[np.ndarray, "size places"]],
    coefficients: Float[np.ndarray, " all"],
    size: int,
) -> Float[np.ndarray, "5 places"]:
    sections = np.empty((5, bases[0].shape[1]), np.float32)
    single = coefficients.astype(np.float32)
    for row, block, knots in zip(sections, _blocks(size), bases, strict=True):
        np.dot(single[block], knots, out=row)
    np.maximum(sections[2], _SMALLEST_RADIUS, out=sections[2])
    np.maximum(sections[3], 0.15, out=sections[3])
    return sections


@cache
def _blocks(size: int) -> tuple[slice, ...]:
    ends = np.cumsum(_sizes(size))
    return tuple(slice(end - n, end) for end, n in zip(ends, _sizes(size), strict=True))


@cache
def _profile_steps(size: int) -> Float[np.ndarray, "size steps"]:
    """Takes a profile's coefficients to its changes over even steps from end to end."""
    return np.diff(basis(_knot_position(np.linspace(0, 1, _PROFILE_STEPS + 1), (0, 1)), size))


@cache
def _prior(size: int, outline_freedom: float) -> Float[np.ndarray, "all all"]:
    centre = roughness(_CENTRE_SIZE, 2) / _CENTRE_BEND**2
    return block_diag(
        centre,
        centre,
        roughness(size, 2) / _RADIUS_BEND**2,
        roughness(size, 1) / _RATIO_STEP**2,
        roughness(_TWIST_SIZE, 1) / _TWIST_STEP**2 + roughness(_TWIST_SIZE, 2) / _TWIST_BEND**2,
        np.diag((outline_freedom * _OUTLINE_SPREAD) ** -2.0),
    )
