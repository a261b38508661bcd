"""Tables, floors and walls: wide flat surfaces with the rest of the scene on one side."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial import ConvexHull, QhullError

from phenojax.geometry.downsampled import Downsampled
from phenojax.geometry.frame import principal_axes
from phenojax.geometry.neighbours import nearest

_SEEDS = 48
_TRIES = 8
_MIN_POINTS = 80
_MIN_SHARE = 0.04
_PARALLEL = np.cos(np.radians(25))
_MAX_ROUGHNESS = 0.012  # over the plane's width; a leaf, or a layer of leaves, bends more
_MAX_SOIL_ROUGHNESS = 0.025
_MIN_WIDTH = 0.2  # over the height of what stands before it
_MIN_FILL = 0.55
_MAX_BEHIND = 0.1
_NOISE_WIDTHS = 3.5


@dataclass(frozen=True)
class Plane:
    centre: Float[np.ndarray, "3"]
    normal: Float[np.ndarray, "3"]  # towards the rest of the scene
    tolerance: float

    def heights(self, points: Float[np.ndarray, "points 3"]) -> Float[np.ndarray, " points"]:
        return points @ self.normal - self.centre @ self.normal


FlatRegion = tuple[Plane, Float[np.ndarray, "points 3"]]


def clear_of(
    planes: list[Plane], points: Float[np.ndarray, "points 3"]
) -> Bool[np.ndarray, " points"]:
    """The points that are neither on any of the planes nor behind one."""
    clear = np.ones(len(points), bool)
    for plane in planes:
        clear &= plane.heights(points) > plane.tolerance
    return clear


def find_planes(surface: Downsampled) -> tuple[list[Plane], list[FlatRegion]]:
    """The planes that bound the scene, and all flat regions, such as soil or a pot's rim."""
    points = surface.points
    rest = surface.solid.copy()
    untried = rest & (surface.sheetness > 0.4)
    regions = []
    for _ in range(_TRIES):
        if untried.sum() < _MIN_POINTS:
            break
        plane, members = _largest_patch(surface, np.flatnonzero(untried))
        if len(members) < max(_MIN_POINTS, _MIN_SHARE * untried.sum()):
            break
        regions.append((plane, members))
        untried[members] = False
        untried &= np.abs(plane.heights(points)) > plane.tolerance

    flat = [(p, points[members]) for p, members in regions if _is_flat(p, points[members])]
    planes: list[Plane] = []
    # A table bounds the scene only once the floor under it is gone, so this takes rounds.
    for _ in range(len(flat)):
        for index, (plane, region) in enumerate(flat):
            if bounding := _as_bound(plane, region, points[rest]):
                planes.append(bounding)
                rest &= clear_of([bounding], points)
                del flat[index]
                break
    return planes, [(plane, points[members]) for plane, members in regions]


def _largest_patch(
    surface: Downsampled, rows: Int[np.ndarray, " rows"]
) -> tuple[Plane, Int[np.ndarray, " members"]]:
    points, normals = surface.points[rows], surface.normals[rows]
    seeds = np.linspace(0, len(rows) - 1, _SEEDS).astype(int)
    probes = slice(None, None, max(1, len(rows) // 1500))
    gaps = points[probes] @ normals[seeds].T - np.einsum("ij,ij->i", points[seeds], normals[seeds])
    parallel = np.abs(normals[probes] @ normals[seeds].T) > _PARALLEL
    seed = seeds[((np.abs(gaps) < 1.5 * surface.spacing) & parallel).sum(axis=0).argmax()]
    centre, normal, tolerance = points[seed], normals[seed], 1.5 * surface.spacing
    for _ in range(5):
        near = np.abs((points - centre) @ normal) <= max(tolerance, surface.spacing)
        near &= np.abs(normals @ normal) > _PARALLEL
        if near.sum() < 3:
            break
        centre, axes, _ = principal_axes(points[near])
        normal = axes[2]
        tolerance = _NOISE_WIDTHS * noise_of((points[near] - centre) @ normal)
    return Plane(centre, normal, max(tolerance, 0.25 * surface.spacing)), rows[near]


def _is_flat(plane: Plane, region: Float[np.ndarray, "points 3"]) -> bool:
    _, axes, spread = principal_axes(region)
    if noise_of(plane.heights(region)) > _MAX_SOIL_ROUGHNESS * np.sqrt(12) * spread[1]:
        return False
    flat = region @ axes[:2].T
    try:
        hull = ConvexHull(flat)
    except QhullError:
        return False
    # Leaves at one height leave gaps between them, and a pot's rim is hollow.
    probes = np.random.default_rng(0).uniform(hull.min_bound, hull.max_bound, (300, 2))
    probes = probes[(probes @ hull.equations[:, :2].T < -hull.equations[:, 2]).all(axis=1)]
    gaps = nearest(flat, probes, 1)[0]
    return bool(np.mean(gaps < np.sqrt(hull.volume / len(flat))) > _MIN_FILL)


def _as_bound(
    plane: Plane, region: Float[np.ndarray, "points 3"], scene: Float[np.ndarray, "scene 3"]
) -> Plane | None:
    """The plane facing the scene, if it has the scene before it and little behind."""
    heights = plane.heights(scene)
    off = np.abs(heights) > 2 * plane.tolerance
    if off.sum() < _MIN_POINTS:
        return None
    side = np.sign(np.median(heights[off])) or 1.0
    before = side * heights > 2 * plane.tolerance
    _, axes, spread = principal_axes(region)
    middle = axes[:2] @ (np.median(scene[before], axis=0) - plane.centre)
    if (
        before.sum() < (1 - _MAX_BEHIND) * off.sum()
        or (np.abs(middle) > 2 * spread[:2]).any()
        or np.sqrt(12) * spread[1] < _MIN_WIDTH * np.quantile(side * heights[before], 0.9)
    ):
        return None
    width = np.sqrt(12) * spread[1]
    if noise_of(plane.heights(region)) > _MAX_ROUGHNESS * width:
        # So rough a region is soil only if a taller plant rises from its middle.
        foot = scene[before & (side * heights < 2 * plane.tolerance + 0.15 * width)]
        offsets = np.linalg.norm((foot - plane.centre) @ axes[:2].T, axis=1)
        if before.sum() < 2 * len(region) or not len(foot) or np.median(offsets) > 0.2 * width:
            return None
    return Plane(plane.centre, side * plane.normal, plane.tolerance)


def noise_of(residuals: Float[np.ndarray, " points"]) -> float:
    """A standard deviation that outliers do not inflate."""
    return float(1.4826 * np.median(np.abs(residuals - np.median(residuals))))
