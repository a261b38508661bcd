"""Taking the props and the outliers away, while keeping the stem down to the soil."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from phenojax.core.errors import InputError
from phenojax.geometry.downsampled import Downsampled, clusters, size_of
from phenojax.geometry.frame import rotation_to_z
from phenojax.geometry.neighbours import nearest
from phenojax.geometry.outliers import in_tiny_piece, linked_pieces, scan_outliers
from phenojax.scene.planes import clear_of
from phenojax.scene.pots import Pot
from phenojax.scene.props import Props
from phenojax.scene.soil import Soil, split_at_pot
from phenojax.scene.stakes import find_stakes

_PLANT_POINTS = 14000
_CLEAR_OF_POT = 1.3  # of the wall's distance
_AT_WALL = 0.2  # in radii, as is the next
_HANDLE = 1.0
_LEAF_GAP = 0.04  # of the plant's size
_MIN_LEFT = 30


@dataclass(frozen=True)
class Foreground:
    """What is left: the plant."""

    mask: Bool[np.ndarray, " points"]
    sample: Float[np.ndarray, "sample 3"]  # its points, thinned
    spacing: float  # of the sample
    meets_soil: bool  # or the table
    removed: tuple[str, ...]


def isolate_plant(points: Float[np.ndarray, "points 3"], props: Props) -> Foreground:
    pot, table = props.pot, props.table
    mask = clear_of(props.planes, points)
    soil = None
    if pot:
        covered, soil = split_at_pot(points @ pot.rotation.T, pot, props.spacing)
        mask &= ~covered
    elif table:
        soil = Soil(table.heights(points), table.tolerance, table.normal)
    rows = np.flatnonzero(mask)
    _check_left(len(rows))

    body = Downsampled.of(points[rows], _PLANT_POINTS)
    piece = linked_pieces(body)
    outliers = scan_outliers(body, piece, noisy=bool(pot or props.planes))
    dropped = outliers | _clutter(body, piece, props)
    stakes = np.zeros(len(dropped), bool)
    if pot and soil and not dropped.all():
        over_soil = np.bincount(body.owner, np.isfinite(soil.heights[rows])) > 0
        level = np.nanmedian(points @ pot.up - soil.heights)
        upright = body.points[~dropped] @ pot.rotation.T - [0, 0, level]
        stakes[~dropped] = find_stakes(upright, over_soil[~dropped], body.spacing)
    if stakes.any():  # with the outliers that clung to them
        dropped |= in_tiny_piece(linked_pieces(body, without=stakes))
    _check_left(int((~dropped).sum()))
    mask[rows[dropped[body.owner]]] = False

    meets_soil = False
    if soil:
        foot, meets_soil = _stem_foot(points, mask, soil, body.spacing)
        mask[foot] = True
    seen = {
        "table": table,
        "wall": len(props.planes) > bool(table),
        "pot": pot,
        "soil": pot and soil,
        "stake": stakes.any(),
        "floaters": outliers.any(),
    }
    removed = tuple(name for name, was_seen in seen.items() if was_seen)
    return Foreground(mask, body.points[~dropped], body.spacing, meets_soil, removed)


def _check_left(count: int) -> None:
    if count < _MIN_LEFT:
        raise InputError("it shows no plant: nothing is left once the background is removed")


def _clutter(
    body: Downsampled, piece: Int[np.ndarray, " points"], props: Props
) -> Bool[np.ndarray, " points"]:
    """Loose pieces that stay close to a plane or under the pot's rim: clods, labels, a saucer."""
    size = size_of(body.points)
    clutter = np.zeros(len(piece), bool)
    for plane in props.planes:
        clutter |= _wholly(plane.heights(body.points) < 2 * plane.tolerance + 0.03 * size, piece)
    if pot := props.pot:
        upright = body.points @ pot.rotation.T
        low = _wholly(upright[:, 2] < pot.top + min(0.25 * pot.radius, 0.03 * size), piece)
        beside = pot.reach(upright) > _CLEAR_OF_POT
        if (low & beside).any() and not low.all():
            # Occlusion cuts a drooping leaf into pieces, which still lead back to the plant.
            group = clusters(body.points, _LEAF_GAP * size)
            drooping = beside & (group == np.bincount(group[~low]).argmax())
            low &= _wholly(~drooping, piece) | _fixed_to(pot, upright, piece, body.spacing)
        clutter |= low
    return clutter


def _fixed_to(
    pot: Pot,
    upright: Float[np.ndarray, "points 3"],
    piece: Int[np.ndarray, " points"],
    spacing: float,
) -> Bool[np.ndarray, " points"]:
    """Handles and tags: pieces that start at the rim, and neither reach far nor hang."""
    out = pot.outline.polar(upright)[0] * pot.outline.radius - pot.radius
    at_rim = (out < _AT_WALL * pot.radius + 3 * spacing) & (out > 0)
    close = (out < _HANDLE * pot.radius) & (upright[:, 2] > pot.top - _HANDLE * pot.radius / 2)
    return _wholly(close, piece) & ~_wholly(~at_rim, piece)


def _wholly(
    condition: Bool[np.ndarray, " points"], piece: Int[np.ndarray, " points"]
) -> Bool[np.ndarray, " points"]:
    """The points whose whole piece meets the condition."""
    return (np.bincount(piece, ~condition) == 0)[piece]


def _stem_foot(
    points: Float[np.ndarray, "points 3"],
    plant: Bool[np.ndarray, " points"],
    soil: Soil,
    spacing: float,
) -> tuple[Int[np.ndarray, " foot"], bool]:
    """The stem's last bit, cut away with the soil's roughness, and whether it gets that low."""
    band = np.flatnonzero(plant & (soil.heights < soil.tolerance + 4 * spacing))
    if not len(band):
        return band, False
    stem = band[soil.heights[band] >= np.median(soil.heights[band])]
    layer = np.flatnonzero((soil.heights > 0) & (soil.heights <= soil.tolerance))
    level = rotation_to_z(soil.up)[:2].T
    gap = nearest(points[stem] @ level, points[layer] @ level, 1)[0][:, 0]
    return layer[gap < 0.7 * spacing], True
