"""Turns surfaces into the points that a scanner would give."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial import KDTree
from scipy.special import ndtri

from phenojax.core.classes import BACKGROUND, LEAF, MAIN_STEM, STEM
from phenojax.core.cloud import NO_INSTANCE, Cloud
from phenojax.core.errors import InputError
from phenojax.simulation.directions import bearing
from phenojax.simulation.draws import SmoothField
from phenojax.simulation.scanners import Scanner
from phenojax.simulation.surface import Samples, Surface
from phenojax.simulation.visibility import Viewpoints

_OCCLUDERS = (16_000, 200_000)  # fewest and most points that the depth maps are made from
_BATCH = 32_768  # points at a time, which stays in the processor's cache
_WELL_SEEN = 0.15  # the exposure at which density stops rising
_WEB_PROBES = 5_000
_THIN_RADIUS_MM = 2.0
_LEAST_YIELD = 0.005


def scan(
    rng: np.random.Generator,
    surface: Surface,
    patch_instances: Int[np.ndarray, " patches"],
    scanner: Scanner,
    count: int,
    size_mm: float,
) -> tuple[Cloud, Int[np.ndarray, " count"]]:
    """Exactly `count` labelled points in random order, and each one's patch; -1 for an outlier."""
    webs, outliers = int(count * scanner.web_share), int(count * scanner.floater_share)
    xyz, patch = _Sensor(rng, surface, scanner, size_mm).points(count)
    web_xyz, web_patch = _webs(rng, xyz, patch, surface.part, scanner.web_mm, webs)
    xyz[: len(web_patch)], patch[: len(web_patch)] = web_xyz, web_patch
    classes, instances = surface.label[patch], patch_instances[patch]
    in_air = slice(count - outliers, count)
    xyz[in_air] = _outliers(rng, xyz, outliers, size_mm)
    classes[in_air], instances[in_air], patch[in_air] = BACKGROUND, NO_INSTANCE, -1
    xyz += scanner.noise_mm * rng.standard_normal(xyz.shape, np.float32)
    if scanner.sway_mm or scanner.streak_mm:
        xyz += _smear(rng, xyz, scanner, size_mm)
    order = rng.permutation(count)
    return Cloud(xyz.astype(float), classes, instances).select(order), patch[order]


def _smear(
    rng: np.random.Generator, xyz: Float[np.ndarray, "points 3"], scanner: Scanner, size_mm: float
) -> Float[np.ndarray, "points 3"]:
    """Wind doubles the upper parts, and a beam that grazes an edge gives a point behind it."""
    wind, sight = bearing(rng.uniform(0, 2 * np.pi, 2))
    half = (rng.random(len(xyz)) < rng.uniform(0.15, 0.5)) - 0.3
    sway = half * xyz[:, 2] / size_mm * (1 + 0.5 * SmoothField(rng, size_mm / 2)(xyz.T))
    streak = rng.laplace(0, 0.5, len(xyz)) * np.exp(0.6 * SmoothField(rng, size_mm / 5)(xyz.T))
    return np.outer(scanner.sway_mm * sway, wind) + np.outer(scanner.streak_mm * streak, sight)


class _Sensor:
    """One scanner in front of one scene, with the flaws of this scan fixed in space."""

    def __init__(
        self, rng: np.random.Generator, surface: Surface, scanner: Scanner, size_mm: float
    ) -> None:
        self._rng, self._surface, self._scanner = rng, surface, scanner
        self._bumps = SmoothField(rng, size_mm / 25)
        self._holes = SmoothField(rng, size_mm / 20)
        self._gaps = SmoothField(rng, size_mm / 9)
        self._density = SmoothField(rng, size_mm / 2)
        self._margin_mm = size_mm / 150
        self._pillow = scanner.pillow * rng.gamma(2, 0.5, surface.part.max() + 1).clip(max=3)
        # A sheet has two faces, which count in full once they lie apart.
        faces = 1.3 + 0.7 * min(scanner.shell_mm / (size_mm / 300), 1)
        self._weight = np.where(surface.is_sheet, faces, 1.0)
        thin = ~surface.is_sheet & (surface.label == STEM)
        radius_mm = np.maximum(surface.terms[0, 3, thin], 0.1)
        self._weight[thin] = np.maximum(scanner.thinnest_mm / 2 / radius_mm, 1)
        # A scan is aimed at the plant: a table does not get most of its points.
        area = surface.area_mm2 * self._weight
        props = surface.label == BACKGROUND
        if props.any():
            self._weight[props] *= min(1, area[~props].sum() / area[props].sum())

    def points(self, count: int) -> tuple[Float[np.ndarray, "count 3"], Int[np.ndarray, " count"]]:
        """Positions and patches of the points that were recorded, in random order."""
        drawn = int(np.clip(1.5 * count, *_OCCLUDERS))
        samples = self._apparent(drawn)
        spacing_mm = float(np.sqrt((self._surface.area_mm2 * self._weight).sum() / drawn))
        views = Viewpoints(self._rng, self._scanner, samples.xyz, 1.8 * spacing_mm)
        xyz, patch = [], []
        found = 0
        while True:
            recorded = self._recorded(samples, views)
            xyz.append(samples.xyz.compress(recorded, axis=1))
            patch.append(samples.patch[recorded])
            found += len(patch[-1])
            if found >= count:
                break
            if found < _LEAST_YIELD * drawn:
                raise InputError("these scanner settings leave almost nothing of the plant in view")
            more = min(int(1.1 * (count - found) * drawn / found) + 100, _BATCH)
            samples = self._apparent(more)
            drawn += more
        chosen = self._rng.permutation(found)[:count]
        return np.concatenate(xyz, axis=1).T[chosen], np.concatenate(patch)[chosen]

    def _apparent(self, count: int) -> Samples:
        """Points on the surfaces as the scanner finds them: thickened and roughened."""
        scanner, surface = self._scanner, self._surface
        samples = surface.sample(self._rng, count, self._weight)
        inset, is_sheet = samples.inset_mm, surface.is_sheet[samples.patch]
        below = is_sheet & (self._rng.random(len(inset), np.float32) < 0.5)
        # Towards its edge a shell closes like a half circle.
        half_mm = scanner.shell_mm / 2
        shell = np.sqrt(np.maximum(half_mm**2 - np.maximum(half_mm - inset, 0) ** 2, 0))
        shell += below * inset * self._pillow[surface.part[samples.patch]]
        offset = np.where(is_sheet, shell, np.maximum(scanner.thinnest_mm / 2 - inset, 0))
        facing = np.where(below, np.float32(-1), np.float32(1))
        offset *= facing
        if scanner.roughness_mm:
            bumps = scanner.roughness_mm * self._bumps(samples.xyz)
            offset += bumps * np.minimum(inset / (4 * scanner.roughness_mm), 1)
        xyz = samples.xyz + samples.normal * offset
        return replace(samples, xyz=xyz, normal=samples.normal * facing)

    def _recorded(self, samples: Samples, views: Viewpoints) -> Bool[np.ndarray, " points"]:
        scanner, xyz = self._scanner, samples.xyz
        exposure = views.exposure(xyz, samples.normal)
        recorded = exposure > 0
        if scanner.unevenness:
            density = np.minimum(exposure / _WELL_SEEN, 1) * (0.8 + 0.15 * self._density(xyz))
            odds = np.maximum(density, 0) ** scanner.unevenness
            recorded &= self._rng.random(len(odds), np.float32) < odds
        if scanner.hole_share:
            recorded &= self._holes(xyz) > ndtri(scanner.hole_share)
        if scanner.gap_share:
            label = self._surface.label[samples.patch]
            frail = (label == STEM) & (samples.inset_mm < _THIN_RADIUS_MM)
            frail |= (label == LEAF) & (samples.inset_mm < self._margin_mm)
            recorded &= ~frail | (self._gaps(xyz) > ndtri(scanner.gap_share))
        if scanner.break_share or scanner.faint_mm:
            odds = np.minimum(2 * samples.inset_mm / max(scanner.faint_mm, 1e-6), 1) ** 2
            odds *= np.clip(2 * (self._gaps(xyz[::-1]) - ndtri(scanner.break_share)) + 0.5, 0, 1)
            is_stem = np.isin(self._surface.label[samples.patch], (STEM, MAIN_STEM))
            recorded &= ~is_stem | (self._rng.random(len(odds), np.float32) < odds)
        return recorded


def _webs(
    rng: np.random.Generator,
    xyz: Float[np.ndarray, "points 3"],
    patch: Int[np.ndarray, " points"],
    patch_parts: Int[np.ndarray, " patches"],
    reach_mm: float,
    count: int,
) -> tuple[Float[np.ndarray, "webs 3"], Int[np.ndarray, " webs"]]:
    """Up to `count` points between organs that nearly touch, each labelled as the nearer one."""
    pairs = np.zeros((0, 2), int)
    if count:
        pairs = KDTree(xyz[:_WEB_PROBES]).query_pairs(reach_mm, output_type="ndarray")
        parts = patch_parts[patch[:_WEB_PROBES]]
        pairs = pairs[parts[pairs[:, 0]] != parts[pairs[:, 1]]]
    # Where few organs meet, few points go astray.
    count = min(count, len(pairs) * max(len(xyz) // _WEB_PROBES, 1) // 2)
    first, second = pairs[rng.integers(max(len(pairs), 1), size=count)].T
    share = rng.random(count)
    between = xyz[first] + (xyz[second] - xyz[first]) * share[:, None]
    between += rng.normal(0, reach_mm / 20, (count, 3))
    return between, patch[np.where(share < 0.5, first, second)]


def _outliers(
    rng: np.random.Generator, xyz: Float[np.ndarray, "points 3"], count: int, size_mm: float
) -> Float[np.ndarray, "count 3"]:
    """Single points and small clumps in the air around the plant."""
    clumps = min(count // 3 + 1, 60)
    centres = xyz[rng.integers(len(xyz), size=clumps)] + rng.normal(0, size_mm / 14, (clumps, 3))
    spread = size_mm * np.exp(rng.uniform(np.log(0.002), np.log(0.03), (clumps, 1)))
    clump = rng.integers(clumps, size=count)
    return centres[clump] + spread[clump] * rng.normal(size=(count, 3))
