"""Finding a pot: its axis, how far its wall runs up and down, and which end is open."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool, Float, Int

from phenojax.geometry.downsampled import Downsampled
from phenojax.geometry.frame import rotation_to_z
from phenojax.scene.outlines import SECTORS, Outline, as_oval, find_outline, flat_ring
from phenojax.scene.planes import FlatRegion

_MIN_SCORE = 0.35
_CLEAR_SCORE = 0.65
_MAX_LEVELS = 80
_RING_WIDTH = 0.05  # in radii
_RINGS = 44
_LEVEL_HEIGHT = 0.08  # in radii
_MAX_GAP_LEVELS = 2
_MIN_PLANT_SHARE = 0.02
_CLOSE_POINTS = 4000
_MIN_REGION = 50
_MAX_CORRECTION = np.cos(np.radians(35))
_SMOOTH = np.cos(np.radians(15))
_SAME_AXIS = np.cos(np.radians(2))


@dataclass(frozen=True)
class Pot:
    """Positions are in the upright frame, `points @ rotation.T`."""

    rotation: Float[np.ndarray, "3 3"]
    outline: Outline
    levels: Float[np.ndarray, " levels"]  # heights of the wall, from its foot to its rim
    walls: Float[np.ndarray, " levels"]  # the wall's distance at each, as `outline.polar` gives it
    top: float
    score: float  # the share of the wall that is seen and round

    @property
    def up(self) -> Float[np.ndarray, "3"]:
        return self.rotation[2]

    @property
    def is_clear(self) -> bool:
        return self.score > _CLEAR_SCORE

    @property
    def radius(self) -> float:
        return float(self.outline.radius * self.walls[-3:].max())

    def reach(self, upright: Float[np.ndarray, "points 3"]) -> Float[np.ndarray, " points"]:
        """Distance from the axis, which is 1 on the wall at that height."""
        return self.outline.polar(upright)[0] / np.interp(upright[:, 2], self.levels, self.walls)


def find_pot(
    surface: Downsampled, rows: Bool[np.ndarray, " points"], axes: list[np.ndarray], signed: bool
) -> Pot | None:
    """The best pot about any of the axes, which point up if `signed`."""
    pots: list[Pot] = []
    for boxes in (False, True):
        tried: list[np.ndarray] = []
        for axis in axes:
            if any(abs(axis @ other) > _SAME_AXIS for other in tried):
                continue
            tried.append(axis)
            if pot := _pot_around(surface, rows, axis, signed, boxes):
                pots.append(pot)
        if any(pot.is_clear for pot in pots):
            break
    return max(pots, key=lambda pot: pot.score, default=None)


def pot_from_above(
    surface: Downsampled, region: FlatRegion, up: Float[np.ndarray, "3"] | None
) -> Pot | None:
    """A scanner that only looks down sees no wall: the pot is a flat ring under the plant."""
    plane, points = region
    scene = surface.points[surface.solid]
    side = plane.heights(scene).mean() if up is None else plane.normal @ up
    rotation = rotation_to_z(plane.normal * np.copysign(1, side))
    ring = flat_ring(points @ rotation.T, surface.spacing)
    if ring is None or (up is not None and abs(side) < _MAX_CORRECTION):
        return None
    top = ring.height + plane.tolerance / 2
    pot = Pot(rotation, ring, np.array([ring.height]), np.ones(1), top, score=1.0)
    upright = scene @ rotation.T
    above = upright[upright[:, 2] > top + 2 * _LEVEL_HEIGHT * ring.radius]
    return pot if _is_plausible(pot, above, surface.spacing) else None


def look_closer(pot: Pot, points: Float[np.ndarray, "points 3"], keep_axis: bool) -> Pot:
    """The pot found again among the points near it, which show it in more detail.

    The first axis was a guess. Wall, rim and soil together tell the true one.
    """
    if pot.outline.sides is not None:
        return pot
    middle = np.append(pot.outline.centre, pot.top) @ pot.rotation
    reach = 2.5 * pot.radius + pot.top - pot.levels[0]
    surface = Downsampled.of(points[np.linalg.norm(points - middle, axis=1) < reach], _CLOSE_POINTS)
    for _ in range(2):
        upright = surface.points @ pot.rotation.T
        own = (pot.reach(upright) < 1.5) & (upright[:, 2] < pot.top + 0.2 * pot.radius)
        own &= surface.solid & (surface.sheetness > 0.3)
        axis = pot.up
        if not keep_axis and own.sum() > _MIN_REGION:
            axis = _turning_axis(surface.points[own], surface.normals[own])
            axis = axis * np.sign(axis @ pot.up) if abs(axis @ pot.up) > _MAX_CORRECTION else pot.up
        closer = _pot_around(surface, surface.solid, axis, signed=True, boxes=False, ovals=True)
        if closer is None or closer.radius < 0.7 * pot.radius:
            break
        settled, pot = closer.up @ pot.up > _SAME_AXIS, closer
        if settled:
            break
    return pot


def _pot_around(
    surface: Downsampled,
    rows: Bool[np.ndarray, " points"],
    axis: Float[np.ndarray, "3"],
    signed: bool,
    boxes: bool,
    ovals: bool = False,
) -> Pot | None:
    rotation = rotation_to_z(axis)
    upright = surface.points[rows] @ rotation.T
    score, outline = find_outline(upright, surface.spacing, boxes)
    if outline is None or score < _MIN_SCORE / 2:
        return None
    if ovals:
        outline = as_oval(outline, upright)
    return _pot_through(surface, rows, rotation, outline, signed)


def turning_axes(surface: Downsampled, rows: Bool[np.ndarray, " points"]) -> list[np.ndarray]:
    """For each of the largest smooth regions, the axis that all its normals point at."""
    smooth = rows & (surface.sheetness > 0.4)
    agree = np.abs(np.einsum("pd,pnd->pn", surface.normals, surface.normals[surface.neighbours]))
    region = surface.pieces((agree > _SMOOTH) & smooth[:, None] & smooth[surface.neighbours])
    members = [np.flatnonzero(region == index) for index in range(2)]
    return [
        _turning_axis(surface.points[m], surface.normals[m])
        for m in members
        if len(m) > _MIN_REGION
    ]


def _turning_axis(
    points: Float[np.ndarray, "points 3"], normals: Float[np.ndarray, "points 3"]
) -> Float[np.ndarray, "3"]:
    """Turning about the axis moves no point along its normal: a linear condition."""
    moments = np.cross(points - points.mean(axis=0), normals)
    weights = np.ones(len(points))
    for _ in range(4):
        n, m = normals * weights[:, None], moments * weights[:, None]
        shift = np.linalg.solve(n.T @ n + 1e-3 * (weights @ weights) * np.eye(3), n.T @ m)
        left = m - n @ shift
        axis = np.linalg.eigh(left.T @ left)[1][:, 0]
        slip = np.abs((moments - normals @ shift) @ axis)
        weights = 1 / np.hypot(1, slip / (2 * np.median(slip) + 1e-12))
    return axis


def _pot_through(
    surface: Downsampled,
    rows: Bool[np.ndarray, " points"],
    rotation: Float[np.ndarray, "3 3"],
    outline: Outline,
    signed: bool,
) -> Pot | None:
    """The pot whose wall runs through the outline, if a plant rises from it."""
    upright = surface.points[rows] @ rotation.T
    heights = upright[:, 2]
    reach, sector = outline.polar(upright)
    step = max(_LEVEL_HEIGHT * outline.radius, 1.2 * surface.spacing)
    level = np.rint((heights - outline.height) / step).astype(int)
    wall, cover = _follow_wall(level, reach / _RING_WIDTH, sector)
    if not wall:
        return None
    on_levels = [(level == i) & (np.abs(reach / _RING_WIDTH - wall[i]) <= 2) for i in wall]
    on_wall = np.any(on_levels, axis=0)
    above, below = level > max(wall) + 1, level < min(wall) - 1
    if not signed and below.sum() > above.sum():
        flipped = np.array([[1.0], [1], [-1]]) * rotation
        return _pot_through(surface, rows, flipped, replace(outline, height=-outline.height), True)
    if above.mean() < _MIN_PLANT_SHARE or below.sum() > 0.5 * above.sum() + on_wall.sum():
        return None

    if outline.sides is None:  # a round wall's normals have no part along the ring
        normals = surface.normals[rows][on_wall] @ rotation.T
        x, y = (upright[on_wall, :2] - outline.centre).T
        cover *= float(np.mean(np.abs(normals[:, 1] * x - normals[:, 0] * y) < np.hypot(x, y) / 4))
    levels = outline.height + np.array(list(wall)) * step
    walls = np.array([np.median(reach[on_level]) for on_level in on_levels])
    top = _rim_height(upright, reach / walls[-3:].max(), sector, levels[-1], step)
    pot = Pot(rotation, outline, levels, walls, top, cover)
    return pot if _is_plausible(pot, upright[above], surface.spacing) else None


def _follow_wall(
    level: Int[np.ndarray, " points"],
    ring: Float[np.ndarray, " points"],
    sector: Int[np.ndarray, " points"],
) -> tuple[dict[int, int], float]:
    """The wall's ring at each level, from level 0 up and down, and how much of it is seen."""
    near = np.abs(level) < _MAX_LEVELS
    seen = np.zeros((2 * _MAX_LEVELS, _RINGS + 7, SECTORS), bool)  # negative levels wrap around
    seen[level[near], np.minimum(ring[near], _RINGS + 6).astype(int), sector[near]] = True
    seen[:, 1:] |= seen[:, :-1].copy()  # a wall may fall on the border of two rings
    cover = seen.mean(axis=2)
    # The wall is the outermost full ring: soil fills those within, and a canopy those without.
    edge = cover[:, :_RINGS] - cover[:, 4 : _RINGS + 4]
    start = round(1 / _RING_WIDTH)
    seed = max((0, -1, 1), key=lambda i: edge[i, start - 2 : start + 3].max())
    least = max(0.3, 0.5 * edge[seed, start - 2 : start + 3].max())
    wall = {}
    for direction in (1, -1):
        at, last = start, seed
        for i in range(seed, direction * _MAX_LEVELS, direction):
            if abs(i - last) > _MAX_GAP_LEVELS + 1:
                break
            outer = at + 5
            while outer < _RINGS and cover[i, outer - 3 : outer].max() >= max(least, 0.6):
                outer += 1  # across a wide lip
            rings = np.arange(max(at - 4, start // 2), min(outer, _RINGS))
            if (best := edge[i, rings].max()) >= least:
                at, last = int(rings[edge[i, rings] >= max(least, 0.8 * best)][-1]), i
                wall[i] = at
    return dict(sorted(wall.items())), sum(edge[i, at] for i, at in wall.items()) / (len(wall) or 1)


def _is_plausible(pot: Pot, above: Float[np.ndarray, "points 3"], spacing: float) -> bool:
    """A cupped leaf or a boll has rings too, but ragged ones, with the plant off to one side."""
    inside = pot.outline.polar(above)[0] < pot.walls[-1]
    if not (inside & (above[:, 2] < pot.top + 0.6 * pot.radius)).any():
        return False
    middle = np.median(above, axis=0)
    offset = np.linalg.norm(middle[:2] - pot.outline.centre)
    lean_deg = np.degrees(np.arctan2(offset, middle[2] - pot.levels[0]))
    if pot.is_clear:
        return bool(lean_deg < 45)
    tapers = np.abs(np.diff(pot.walls) / np.diff(pot.levels)) * pot.outline.radius
    steep = len(tapers) < 2 or np.median(tapers) < 0.5
    return bool(pot.score > _MIN_SCORE and steep and lean_deg < 20 and pot.radius > 10 * spacing)


def _rim_height(
    upright: Float[np.ndarray, "points 3"],
    reach: Float[np.ndarray, " points"],
    sector: Int[np.ndarray, " points"],
    last_level: float,
    step: float,
) -> float:
    """The wall's top in most sectors; leaves that lie on the rim raise only a few."""
    near = (np.abs(reach - 0.95) < 0.15) & (np.abs(upright[:, 2] - last_level) < 1.5 * step)
    tops = np.full(SECTORS, -np.inf)
    np.maximum.at(tops, sector[near], upright[near, 2])
    return float(np.median(tops[np.isfinite(tops)])) if near.any() else last_level
