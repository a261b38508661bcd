"""Organs of known size, written apart from the simulator so that traits meet unfamiliar shapes."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

Points = Float[np.ndarray, "points 3"]
Grid = Float[np.ndarray, "rows columns 3"]

POD_ENDS = ("square", "blunt", "ogive", "pointed", "beaked")
VIEWS = ("whole", "patch", "flank", "far_side", "one_camera")
LEAF_KINDS = ("oval", "lobed", "strap")


@dataclass(frozen=True)
class Shape:
    points: Points
    truth: dict[str, float]


def pod(
    rng: np.random.Generator,
    count: int = 2700,
    *,
    end: str = "blunt",
    view: str = "whole",
    noise_mm: float = 0.15,
    smooth: bool = False,
    posed: bool = True,
) -> Shape:
    """A bent, twisted pod with a superelliptic or egg-shaped section, pinched between its seeds."""
    seeds = int(rng.choice([1, 2, 3, 4], p=[0.1, 0.35, 0.45, 0.1]))
    pitch, width = rng.uniform(9.5, 13), rng.uniform(8, 13)
    margins = rng.uniform(4, 8, 2)
    length = seeds * pitch + margins.sum()
    s = length * (1 - np.cos(np.linspace(0, np.pi, 240))) / 2
    centres = margins[0] + pitch * (np.arange(seeds) + 0.5 + rng.uniform(-0.06, 0.06, seeds))
    if rng.random() < 0.5:
        bumps = np.exp(-0.5 * ((s[:, None] - centres) / (0.3 * pitch)) ** 2)
        swelling = (bumps * rng.uniform(0.85, 1, seeds)).sum(1)
    else:
        phase = np.clip((s - margins[0]) / pitch, 0, seeds)
        swelling = np.sin(np.pi * phase) ** 2
    pinch = 0 if smooth else 1 - swelling
    taper = _end_profile(s, margins[0] + 0.3 * pitch, str(rng.choice(POD_ENDS[:-1])))
    taper *= _end_profile(length - s, margins[1] + 0.3 * pitch, end)
    a = width / 2 * taper * (1 - rng.uniform(0, 0.2) * pinch)
    b = width / 2 * rng.uniform(0.5, 0.8) * taper * (1 - rng.uniform(0.15, 0.45) * pinch)

    t = s / length
    bend = np.radians(rng.uniform(0, 1.4 * length)) * (t + rng.uniform(-0.4, 0.4) * t * (1 - t))
    if end == "beaked":
        bend += rng.uniform(0, 0.4) * np.clip(1 - (length - s) / 4, 0, 1) ** 2
    twist = np.radians(rng.uniform(-35, 35)) * (t - 0.5)
    spine, across, normal = _spine(s, bend, twist + (rng.random() < 0.2) * np.pi / 2)
    angle = np.linspace(0, 2 * np.pi, 73)
    power = rng.choice([2, rng.uniform(1.7, 2.8)])
    radius = (np.abs(np.cos(angle)) ** power + np.abs(np.sin(angle)) ** power) ** (-1 / power)
    egg = 1 + rng.choice([0, 0, rng.uniform(0, 0.2)]) * np.cos(angle)
    height = radius * np.sin(angle) * egg
    grid = (
        spine[:, None]
        + np.outer(a, radius * np.cos(angle))[..., None] * across[:, None]
        + np.outer(b, height / height.max())[..., None] * normal[:, None]
    )
    truth = {"length_mm": length, "width_mm": 2 * a.max(), "thickness_mm": 2 * b.max()}
    points = _scan(rng, grid, count, view, noise_mm)
    return Shape(pose(rng, points) if posed else points, truth | {"seed_count": seeds})


def spindle(rng: np.random.Generator, count: int = 2700, *, view: str = "whole") -> Shape:
    """A plainer pod: elliptic sections on an arc, tapering throughout, with even waists."""
    length, width, seeds = rng.uniform(30, 60), rng.uniform(8, 12), int(rng.integers(2, 5))
    t = (1 - np.cos(np.linspace(0, np.pi, 300))) / 2
    taper = (1 - np.abs(2 * t - 1) ** rng.choice([2, 4, 6])) ** rng.uniform(0.35, 0.75)
    waists = rng.uniform(0.12, 0.3) * np.cos(np.pi * seeds * t) ** 2
    a, b = taper * (1 - rng.uniform(0, 0.6) * waists), taper * (1 - waists)
    a, b = a * width / 2 / a.max(), b * width / 2 * rng.uniform(0.5, 0.8) / b.max()
    twist = np.full(len(t), rng.choice([0, np.pi / 2]))
    spine, across, normal = _spine(length * t, np.radians(rng.uniform(0, 45)) * t, twist)
    angle = np.linspace(0, 2 * np.pi, 73)
    grid = (
        spine[:, None]
        + np.outer(a, np.cos(angle))[..., None] * across[:, None]
        + np.outer(b, np.sin(angle))[..., None] * normal[:, None]
    )
    truth = {"length_mm": length, "width_mm": width, "seed_count": seeds}
    return Shape(pose(rng, _scan(rng, grid, count, view, 0.15)), truth)


def touching_pods(
    rng: np.random.Generator, pods: int, count: int = 2700, noise_mm: float = 0.15
) -> list[Points]:
    """A cluster of nearly parallel pods, each pushed in from the side until it meets the others."""
    cluster: list[Points] = []
    for _ in range(pods):
        points = pod(rng, count, end=str(rng.choice(POD_ENDS)), noise_mm=0, posed=False).points
        turn = Rotation.from_rotvec(rng.normal(0, [2, 0.25, 0.25]))
        points = turn.apply(points - points.mean(0))
        if cluster:
            side, tree = _unit(rng.normal(size=3) * [0, 1, 1]), KDTree(np.vstack(cluster))
            points += 60 * side + [rng.uniform(-8, 8), 0, 0]
            for _ in range(30):
                if (gap := tree.query(points[::5])[0].min()) < 0.25:
                    break
                points -= gap * side
        cluster.append(points)
    return [points + rng.normal(0, noise_mm, points.shape) for points in cluster]


def leaf(
    rng: np.random.Generator,
    count: int = 3000,
    *,
    kind: str = "oval",
    thickness: float = 0.0,
    rounded_rim: bool = False,
    filled_fold: bool = False,
    noise_mm: float = 0.15,
) -> Shape:
    """A bent, folded blade: a sheet, or a shell whose thickness is a share of its width.

    A filled fold is a deep one whose margins the scan joins by a false surface.
    """
    u, v = np.linspace(0, 1, 161)[:, None], np.linspace(-1, 1, 41)[None]
    if kind == "lobed":
        turn, size = 2 * np.pi * (u - 0.5), rng.uniform(35, 70)
        reach = size * (0.7 + 0.2 * np.cos(turn) + rng.uniform(0.08, 0.2) * np.cos(5 * turn))
        x, y = reach * (v + 1) / 2 * np.cos(turn), reach * (v + 1) / 2 * np.sin(turn)
        x -= x.min()
        bend_deg, twist_deg = rng.uniform(0, 60), 0.0
    else:
        strap = kind == "strap"
        size = rng.uniform(150, 600) if strap else rng.uniform(40, 130)
        half_width = size / 2 / (rng.uniform(7, 16) if strap else rng.uniform(1.3, 2.6))
        outline = np.sin(np.pi * u ** rng.uniform(0.65, 1)).clip(0) ** rng.uniform(0.45, 0.8)
        x, y = size * u + 0 * v, half_width * outline * v
        bend_deg = rng.uniform(0, 200 if strap else 90)
        twist_deg = rng.uniform(-1, 1) * (100 if strap else 25)
    length, width = np.ptp(x), np.ptp(y, axis=1).max() if kind != "lobed" else np.ptp(y)
    s = np.linspace(0, length, 200)
    spine, normal, across = _spine(
        s, np.radians(bend_deg) * (s / length) ** 1.5, np.radians(twist_deg) * s / length
    )
    spine, normal, across = (
        np.stack([np.interp(x, s, column) for column in curve.T], -1)
        for curve in (spine, normal, across)
    )
    fold = np.radians(rng.uniform(0, 35))
    if filled_fold:
        fold = np.radians(55) * np.sin(np.pi * (u * rng.uniform(1, 3) + rng.random())) ** 2
    ripple = rng.uniform(0, 0.03) * width * (2 * y / width) ** 2 * np.sin(4 * x / width)
    lift = np.abs(y) * np.sin(fold) + ripple
    grid = spine + (y * np.cos(fold))[..., None] * across - lift[..., None] * normal
    area = np.linalg.norm(_facets(grid), axis=-1).sum()

    if filled_fold:
        bridge = grid[:, -1:] + (grid[:, :1] - grid[:, -1:]) * np.linspace(0, 1, 9)[1:, None]
        grid = np.concatenate([grid, bridge], axis=1)
    points, normals = _sample(rng, grid, count)
    offset = normals * rng.choice([-1, 1], (count, 1))
    if rounded_rim:
        edges = [(grid[:, -1], grid[:, -2])] + [(grid[:, 0], grid[:, 1])] * (kind != "lobed")
        rim, inside = (np.concatenate(part) for part in zip(*edges, strict=True))
        steps = np.linalg.norm(np.gradient(rim, axis=0), axis=1).clip(max=length / 20)
        rim_area = np.pi * thickness * width / 2 * steps.sum()
        on_rim = int(count * rim_area / (rim_area + 2 * area))
        at = rng.choice(len(rim), on_rim, p=steps / steps.sum())
        along = _unit(np.gradient(rim, axis=0))[at]
        up = _unit(np.cross(along, (rim - inside)[at]))
        turn = rng.uniform(0, np.pi, (on_rim, 1))
        points[:on_rim] = rim[at] + along * steps[at, None] * rng.uniform(-0.5, 0.5, (on_rim, 1))
        offset[:on_rim] = np.cos(turn) * up + np.sin(turn) * np.cross(up, along)
    points += offset * thickness * width / 2 + rng.normal(0, noise_mm, points.shape)
    return Shape(pose(rng, points), {"length_mm": length, "width_mm": width, "area_mm2": area})


def boll(
    rng: np.random.Generator, count: int = 2000, *, view: str = "whole", noise_mm: float = 0.15
) -> Shape:
    """An egg, more or less pointed, with shallow grooves between its chambers."""
    length = rng.uniform(25, 48)
    t = (1 - np.cos(np.linspace(0, np.pi, 120))) / 2
    profile = t**0.5 * (1 - t) ** rng.uniform(0.5, 0.8)
    profile *= length * rng.uniform(0.6, 0.85) / 2 / profile.max()
    angle = np.linspace(0, 2 * np.pi, 73)
    radius = np.outer(profile, 1 - rng.uniform(0, 0.05) * np.sin(2 * angle) ** 2)
    height = np.broadcast_to(length * t[:, None], radius.shape)
    grid = np.stack([radius * np.cos(angle), radius * np.sin(angle), height], -1)
    volume = np.trapezoid(np.pi * (radius[:, 1:] ** 2).mean(1), length * t)
    truth = {"length_mm": length, "width_mm": 2 * profile.max(), "volume_mm3": float(volume)}
    return Shape(pose(rng, _scan(rng, grid, count, view, noise_mm)), truth)


def pose(rng: np.random.Generator, points: Points) -> Points:
    """Centred, and turned at random."""
    return Rotation.random(rng=rng).apply(points - points.mean(0))


def _end_profile(
    distance: Float[np.ndarray, " rows"], reach: float, end: str
) -> Float[np.ndarray, " rows"]:
    x = np.clip(distance / reach, 0, 1)
    if end == "square":
        return np.cbrt(x * (2 - x))
    if end == "blunt":
        return np.sqrt(x * (2 - x))
    if end == "ogive":
        return np.sin(np.pi / 2 * x) ** 0.7
    if end == "pointed":
        return np.sin(np.pi / 2 * x)
    return 0.13 * np.sqrt(np.clip(distance, 0, 1)) + 0.87 * np.sin(np.pi / 2 * x**1.4) ** 2


def _spine(
    s: Float[np.ndarray, " rows"],
    bend: Float[np.ndarray, " rows"],
    twist: Float[np.ndarray, " rows"],
) -> tuple[Points, Points, Points]:
    """A plane curve by arc length, and two directions across it; the first starts in its plane."""
    tangent = np.stack([np.cos(bend), np.sin(bend), 0 * s], 1)
    steps = _unit(tangent[1:] + tangent[:-1]) * np.diff(s)[:, None]
    inward = np.cross([0, 0, 1], tangent)
    first = np.cos(twist)[:, None] * inward + np.sin(twist)[:, None] * [0, 0, 1]
    return np.vstack([[0, 0, 0], np.cumsum(steps, 0)]), first, np.cross(tangent, first)


def _facets(grid: Grid) -> Grid:
    """Area vector of each cell of the grid."""
    return np.cross(grid[1:, 1:] - grid[:-1, :-1], grid[:-1, 1:] - grid[1:, :-1]) / 2


def _sample(rng: np.random.Generator, grid: Grid, count: int) -> tuple[Points, Points]:
    """Random points, even over the surface, and their normals."""
    facets = _facets(grid)
    area = np.linalg.norm(facets, axis=-1)
    i, j = np.unravel_index(rng.choice(area.size, count, p=area.ravel() / area.sum()), area.shape)
    u, v = rng.random((2, count, 1))
    near = (1 - v) * grid[i, j] + v * grid[i, j + 1]
    far = (1 - v) * grid[i + 1, j] + v * grid[i + 1, j + 1]
    return (1 - u) * near + u * far, _unit(facets[i, j])


def _scan(rng: np.random.Generator, grid: Grid, count: int, view: str, noise_mm: float) -> Points:
    points, normals = _sample(rng, grid, count)
    points = points[_visible(rng, points, normals, view)]
    return points + rng.normal(0, noise_mm, points.shape)


def _visible(
    rng: np.random.Generator, points: Points, normals: Points, view: str
) -> Bool[np.ndarray, " points"]:
    """`patch`: a ball hides 20%. `flank`: a third of the girth is hidden. `far_side`: the 30%
    that faces some direction is, which may take in an end. `one_camera`: all that faces away is.
    """
    if view == "whole":
        return np.ones(len(points), bool)
    if view == "patch":
        central = np.argsort(np.linalg.norm(points - points.mean(0), axis=1))[: len(points) // 4]
        distance = np.linalg.norm(points - points[rng.choice(central)], axis=1)
        return distance > np.quantile(distance, 0.2)
    camera = rng.normal(size=3)
    if view == "flank":
        sideways = np.linalg.svd(points - points.mean(0), full_matrices=False)[2][1:]
        return _unit(normals @ sideways.T) @ _unit(camera[:2]) > -0.5
    facing = normals @ camera
    return facing > (np.quantile(facing, 0.3) if view == "far_side" else 0)


def _unit(vectors: Float[np.ndarray, "*rows 3"]) -> Float[np.ndarray, "*rows 3"]:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
