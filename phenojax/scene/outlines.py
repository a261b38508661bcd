"""Horizontal slices of a scene that look like the wall or the rim of a pot."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from phenojax.geometry.circles import pratt_circle

SECTORS = 32

_SLICES = 40
_TRIPLES = 24  # for each slice
_SLICE_PROBES = 96
_ON_OUTLINE = 0.06  # in radii
_MIN_RADIUS = 0.04  # over the scene's height
_MIN_SPACINGS = 5
_MIN_OVALITY = 0.025
_MIN_COVER = 0.45
_MIN_BOX_COVER = 0.85
_RING_HALF_WIDTH = 0.2  # in radii
_MIN_ON_RING = 0.75


@dataclass(frozen=True)
class Outline:
    """A closed curve around a centre, at one height of an upright scene."""

    centre: Float[np.ndarray, "2"]
    height: float
    radius: float
    sides: Float[np.ndarray, "sides 2"] | None = None  # outward normals over their distances
    ovality: complex = 0  # its size is the share by which the long axis is longer

    def polar(
        self, points: Float[np.ndarray, "points dims"]
    ) -> tuple[Float[np.ndarray, " points"], Int[np.ndarray, " points"]]:
        """Each point's distance from the centre, which is 1 on the curve, and its sector."""
        x, y = points[:, 0] - self.centre[0], points[:, 1] - self.centre[1]
        if self.ovality:
            squeezed = x + 1j * y - self.ovality * (x - 1j * y)
            x, y = squeezed.real, squeezed.imag
        if self.sides is None:
            return np.sqrt(x * x + y * y) / self.radius, sector_of(x, y)
        reach = np.zeros(len(points))
        for side in self.sides:
            np.maximum(reach, side[0] * x + side[1] * y, out=reach)
        return reach, sector_of(x, y)


def sector_of(x: Float[np.ndarray, "*shape"], y: Float[np.ndarray, "*shape"]) -> np.ndarray:
    return ((np.arctan2(y, x) + np.pi) * (SECTORS / (2 * np.pi))).astype(int) % SECTORS


def find_outline(
    points: Float[np.ndarray, "points 3"], spacing: float, boxes: bool = False
) -> tuple[float, Outline | None]:
    """The clearest hollow circle, or box, in any slice of the upright points, and its score."""
    points = points[np.argsort(points[:, 2])]
    low, high = points[0, 2], points[-1, 2]
    smallest = max(_MIN_RADIUS * (high - low), _MIN_SPACINGS * spacing)
    levels = np.linspace(low, high, _SLICES + 2)[1:-1]
    half = max((high - low) / _SLICES, spacing)
    starts, ends = np.searchsorted(points[:, 2], [levels - half, levels + half])
    filled = ends - starts >= SECTORS
    if not filled.any():
        return 0.0, None
    starts, ends, levels = starts[filled], ends[filled], levels[filled]
    draws = np.random.default_rng(0).random((len(levels), _SLICE_PROBES))
    slices = points[(starts[:, None] + draws * (ends - starts)[:, None]).astype(int), :2]
    slices = slices.astype(np.float32)

    found = []
    for index, outline in (_boxes if boxes else _circles)(slices, levels, smallest):
        cut = points[starts[index] : ends[index], :2]
        if not boxes:
            outline = _refined(outline, cut)
        reach, sector = outline.polar(cut)
        on = np.abs(reach - 1) < _ON_OUTLINE
        cover = len(np.unique(sector[on])) / SECTORS
        # A pot has next to nothing just outside its wall, and little just inside.
        crowd = np.count_nonzero((reach > 1.15) & (reach < 1.4))
        crowd += np.count_nonzero((reach > 0.5) & (reach < 0.75))
        score = cover * on.sum() / (on.sum() + crowd + 1)
        if cover >= (_MIN_BOX_COVER if boxes else _MIN_COVER) and outline.radius > smallest:
            found.append((score, outline))
    # A stem or a boll is round as well, so size counts too.
    return max(found, key=lambda pair: pair[0] ** 2 * pair[1].radius, default=(0.0, None))


def flat_ring(upright: Float[np.ndarray, "points 3"], spacing: float) -> Outline | None:
    """The outer edge of a level region, if it is a closed ring."""
    on = np.ones(len(upright), bool)
    for _ in range(3):
        if not (circle := pratt_circle(upright[on, :2])):
            return None
        middle = Outline(circle.centre, float(np.median(upright[on, 2])), circle.radius)
        reach, sector = middle.polar(upright)
        on = np.abs(reach - 1) < _RING_HALF_WIDTH
    closed = len(np.unique(sector[on])) >= _MIN_BOX_COVER * SECTORS
    if not closed or on.mean() < _MIN_ON_RING or middle.radius < 2 * _MIN_SPACINGS * spacing:
        return None
    return Outline(middle.centre, middle.height, middle.radius * np.quantile(reach[on], 0.9))


def as_oval(circle: Outline, upright: Float[np.ndarray, "points 3"]) -> Outline:
    """The ellipse near the circle, if the wall is seen all round and is clearly not round."""
    cut = upright[np.abs(upright[:, 2] - circle.height) < 0.15 * circle.radius]
    reach, sector = circle.polar(cut)
    near = np.abs(reach - 1) < 0.3
    seen = np.unique(sector[near])
    if len(seen) < _MIN_BOX_COVER * SECTORS:
        return circle
    wall = np.array([np.median(reach[near & (sector == index)]) for index in seen])
    bearing = np.exp(1j * ((seen + 0.5) * 2 * np.pi / SECTORS - np.pi))
    waves = [np.ones(len(seen)), bearing.real, bearing.imag, (bearing**2).real, (bearing**2).imag]
    mean, x, y, along, across = np.linalg.lstsq(np.column_stack(waves), wall)[0]
    if np.hypot(along, across) < _MIN_OVALITY:
        return circle
    centre = circle.centre + circle.radius * np.array([x, y])
    return Outline(centre, circle.height, mean * circle.radius, None, complex(along, across) / mean)


def _circles(
    slices: Float[np.ndarray, "slices probes 2"], levels: Float[np.ndarray, " slices"], least: float
) -> list[tuple[int, Outline]]:
    """Circles through three points of a slice; the few that most others agree with."""
    xy = slices[..., 0] + 1j * slices[..., 1]
    a, b, c = xy[:, : 3 * _TRIPLES].reshape(len(xy), 3, _TRIPLES).transpose(1, 0, 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        turn = (c - a) / (b - a)
        centres = np.nan_to_num(
            a + (b - a) * (turn - np.abs(turn) ** 2) / (2j * turn.imag), posinf=0, neginf=0
        )
    radii = np.abs(a - centres)
    offsets = xy[:, None] - centres[..., None]
    on = np.abs(np.abs(offsets) - radii[..., None]) < _ON_OUTLINE * radii[..., None]
    # Points all around a circle have no mean direction; those along a straight leaf have one.
    pull = np.abs((offsets * on).sum(axis=2)) / (radii + 1e-300)
    votes = np.where(radii > least, on.sum(axis=2) - pull, 0)
    pick = votes.argmax(axis=1)
    return [
        (
            i,
            Outline(
                np.array([centres[i, pick[i]].real, centres[i, pick[i]].imag]),
                levels[i],
                radii[i, pick[i]],
            ),
        )
        for i in np.argsort(-votes.max(axis=1), kind="stable")[:4]
        if votes[i].max() > 0.1 * _SLICE_PROBES
    ]


def _boxes(
    slices: Float[np.ndarray, "slices probes 2"], levels: Float[np.ndarray, " slices"], least: float
) -> list[tuple[int, Outline]]:
    """The smallest rectangle around each slice, if nearly all its points lie on the sides."""
    turns = np.exp(-1j * np.radians(np.arange(0, 90, 3))).astype(np.complex64)
    turned = (slices[..., 0] + 1j * slices[..., 1])[:, None] * turns[:, None]
    xy = np.sort(np.stack([turned.real, turned.imag]), axis=3)
    low, high = xy[..., 7], xy[..., -8]  # a leaf or outliers may be beside it
    found = []
    for i, turn in enumerate((high - low).prod(axis=0).argmin(axis=1)):
        half, middle = (high - low)[:, i, turn] / 2, (high + low)[:, i, turn] / 2
        if half.min() > max(least, 0.3 * half.max()):
            cos, sin = turns[turn].real, -turns[turn].imag
            axes = np.array([[cos, sin], [-sin, cos]])
            sides = np.concatenate([axes, -axes]) / np.tile(half, 2)[:, None]
            outline = Outline(middle @ axes, levels[i], half.min(), sides)
            if np.mean(np.abs(outline.polar(slices[i])[0] - 1) < 2 * _ON_OUTLINE) > 0.75:
                found.append((i, outline))
    return found


def _refined(outline: Outline, cut: Float[np.ndarray, "points 2"]) -> Outline:
    for _ in range(2):
        on = np.abs(np.linalg.norm(cut - outline.centre, axis=1) / outline.radius - 1) < 0.1
        if circle := pratt_circle(cut[on]):
            outline = Outline(circle.centre, outline.height, circle.radius)
    return outline
