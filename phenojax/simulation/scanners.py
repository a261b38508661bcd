"""What a scanner gets wrong, and the ranges in which each kind does so."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from numbers import Real

import numpy as np

from phenojax.core.errors import InputError
from phenojax.simulation.draws import log_uniform


@dataclass(frozen=True)
class Scanner:
    """The defaults are an ideal scanner: true surfaces, but only those in view."""

    views: int = 12
    lowest_view_deg: float = -30.0
    highest_view_deg: float = 70.0
    noise_mm: float = 0.0  # standard deviation along each axis
    roughness_mm: float = 0.0  # height of smooth false bumps
    unevenness: float = 0.0  # 0 for an even density; at 1 it follows how well a place is seen
    hole_share: float = 0.0  # of all surfaces
    gap_share: float = 0.0  # of thin stalks, and of the margins of leaves
    thinnest_mm: float = 0.0  # a thinner stalk comes out this thick
    shell_mm: float = 0.0  # a leaf comes out as a closed shell this thick
    pillow: float = 0.0  # bulge of a shell's underside, as a share of the distance to its edge
    web_mm: float = 0.0  # gaps narrower than this are bridged
    web_share: float = 0.0  # of the points
    floater_share: float = 0.0  # of the points; labelled background
    break_share: float = 0.0  # of all stems, thick ones too, in stretches
    faint_mm: float = 0.0  # a thinner stalk returns ever fewer points
    sway_mm: float = 0.0  # how far the plant's top moved between two halves of the scan
    streak_mm: float = 0.0  # standard deviation along one level line of sight


def _photogrammetry(rng: np.random.Generator, blur_mm: float) -> Scanner:
    """Dense stereo points, or more often points from a closed mesh fitted to them."""
    meshed = rng.random() < 0.8
    return Scanner(
        views=12,
        lowest_view_deg=rng.uniform(-65, -40) if meshed else rng.uniform(-30, 5),
        highest_view_deg=rng.uniform(55, 80),
        noise_mm=blur_mm * (log_uniform(rng, 0.04, 0.3) if meshed else log_uniform(rng, 0.15, 1.3)),
        roughness_mm=blur_mm * rng.uniform(0.2, 1.1),
        unevenness=rng.uniform(0, 0.2 if meshed else 0.5),
        hole_share=0.0 if meshed else rng.uniform(0, 0.05),
        gap_share=rng.uniform(0, 0.2),
        thinnest_mm=blur_mm * rng.uniform(2, 6.5),
        shell_mm=blur_mm * (rng.uniform(2, 9) if meshed else rng.uniform(0, 1.5)),
        pillow=rng.uniform(0.08, 0.5) * meshed,
        web_mm=blur_mm * rng.uniform(8, 20),
        web_share=rng.uniform(0, 0.02 if meshed else 0.03),
        floater_share=rng.uniform(0, 0.002) * (rng.random() < 0.2),
    )


def _nerf(rng: np.random.Generator, blur_mm: float) -> Scanner:
    return Scanner(
        views=12,
        lowest_view_deg=rng.uniform(-45, -10),
        highest_view_deg=rng.uniform(50, 80),
        noise_mm=blur_mm * rng.uniform(0.4, 1.6),
        roughness_mm=blur_mm * rng.uniform(0.4, 1.5),
        unevenness=rng.uniform(0.2, 0.7),
        hole_share=rng.uniform(0, 0.04),
        gap_share=rng.uniform(0, 0.12),
        thinnest_mm=blur_mm * rng.uniform(3, 8),
        shell_mm=blur_mm * rng.uniform(0.5, 4),
        pillow=rng.uniform(0, 0.08),
        web_mm=blur_mm * rng.uniform(10, 22),
        web_share=rng.uniform(0.005, 0.04),
        floater_share=log_uniform(rng, 0.0005, 0.006),
    )


def _lidar(rng: np.random.Generator, blur_mm: float) -> Scanner:
    return Scanner(
        views=int(rng.integers(3, 7)),
        lowest_view_deg=rng.uniform(-10, 15),
        highest_view_deg=rng.uniform(25, 60),
        noise_mm=blur_mm * rng.uniform(0.3, 1.6),
        unevenness=rng.uniform(0.5, 1),
        hole_share=rng.uniform(0, 0.03),
        gap_share=rng.uniform(0.03, 0.25),
        thinnest_mm=blur_mm * rng.uniform(1, 5),
        web_mm=blur_mm * rng.uniform(12, 30),  # mixed returns at edges
        web_share=rng.uniform(0.002, 0.015),
        floater_share=rng.uniform(0, 0.001),
    )


def _field_lidar(rng: np.random.Generator, blur_mm: float) -> Scanner:
    """A few stations, far from the plant and in the wind."""
    return replace(
        _lidar(rng, blur_mm),
        views=int(rng.integers(2, 7)),
        noise_mm=blur_mm * rng.uniform(0.5, 2.4),
        break_share=rng.uniform(0, 0.2) * rng.random(),
        faint_mm=blur_mm * rng.uniform(0, 10),
        sway_mm=blur_mm * rng.uniform(0, 14) * rng.random(),
        streak_mm=blur_mm * rng.uniform(0, 6) * rng.random(),
    )


def _laser(rng: np.random.Generator, blur_mm: float) -> Scanner:
    """A scanning arm, whose points come from a closed mesh."""
    fine_mm = (blur_mm - 0.27) * rng.uniform(0.7, 2)
    return Scanner(
        lowest_view_deg=rng.uniform(-70, -40),
        noise_mm=fine_mm * log_uniform(rng, 0.2, 1.8),
        roughness_mm=fine_mm * rng.uniform(0.2, 1.2),
        gap_share=rng.uniform(0, 0.04) * (rng.random() < 0.3),
        thinnest_mm=fine_mm * rng.uniform(3, 9),
        shell_mm=fine_mm * rng.uniform(0, 6),
        web_mm=fine_mm * rng.uniform(8, 25),
        web_share=rng.uniform(0, 0.02),
    )


_PRESETS: dict[str, Callable[[np.random.Generator, float], Scanner]] = {
    "photogrammetry": _photogrammetry,
    "nerf": _nerf,
    "lidar": _lidar,
    "ideal": lambda rng, blur_mm: Scanner(),
    "field_lidar": _field_lidar,
    "laser": _laser,
}
SCANNERS = tuple(_PRESETS)

_LIMITS = {"views": (1, 64), "deg": (-90, 90), "mm": (0, 100), "share": (0, 0.45)}


def draw_scanner(
    rng: np.random.Generator, name: str, plant_size_mm: float, settings: Mapping[str, float]
) -> Scanner:
    """One scanner of a kind, with the given settings in place of the drawn ones."""
    # Cameras stand further from a larger plant, so errors grow with it.
    blur_mm = 0.3 + plant_size_mm / 1700
    return replace(_PRESETS[name](rng, blur_mm), **settings)  # type: ignore[arg-type]


def check_scanner(name: str | None, settings: Mapping[str, float]) -> None:
    if name is not None and name not in SCANNERS:
        raise InputError(f"unknown scanner {name!r}; choose from {', '.join(SCANNERS)}")
    known = [field.name for field in fields(Scanner)]
    for key, value in settings.items():
        if key not in known:
            raise InputError(f"unknown scanner setting {key!r}; choose from {', '.join(known)}")
        low, high = _LIMITS.get(key.rpartition("_")[2], (0, 1))
        if not isinstance(value, Real) or not low <= value <= high:
            raise InputError(f"scanner setting {key} must be from {low} to {high}, not {value!r}")
